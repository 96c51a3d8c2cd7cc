"""Any change to a signed record is found, and no bytes crash the parser."""

import random

import pytest

from git_agent.audit.seals import first_break
from git_agent.audit.trust import trusted
from git_agent.errors import UserError
from git_agent.evidence import chain, limits, notes, record, signing
from git_agent.evidence.chain import DamagedError, UnknownFormatError
from git_agent.evidence.events import Resumed
from git_agent.evidence.journal import Journal
from git_agent.evidence.record import Record, Seal
from git_agent.store.objects import Entry
from tests.audit import team

RUN, TREE = "7VQ43ZSJTEWA7", "a" * 40


def extended(user, tip, count):
    with team.acting_as(user) as repo:
        journal = Journal(repo, RUN, tip)
        for number in range(count):
            journal.record.nodes.append(chain.link(journal.record.nodes, Resumed("Ann", f"提示 {number}")))
        journal.commit(TREE, TREE, "Run", [])
    return journal


@pytest.fixture
def signed(user, tmp_path):
    """A journal of five events by one signer and three by another, and the trust in both."""
    other = team.person(tmp_path / "other")
    user.create({team.SIGNERS: f"a {team.key_of(user)}\nb {team.key_of(other)}\n"})
    other.repo = user.repo
    journal = extended(other, extended(user, "", 5).tip, 3)
    with team.acting_as(user) as repo:
        yield repo, journal, trusted(repo, None)


def holds(found, trust):
    try:
        return first_break(found, found.decoded(), trust) is None
    except UserError:
        return False


def garbled(chance, raw):
    at = chance.randrange(len(raw))
    filler = chance.choice(
        [b"", chance.randbytes(1), b'"', b"\\ud800", b"null", b"[" * 5000, b"1e999", b"9" * 30]
    )
    return raw[:at] + filler + raw[at + chance.choice([0, 1, 1, 9, len(raw)]) :]


def test_any_change_to_the_events_is_found(signed):
    _, journal, trust = signed
    chance, good = random.Random(1), journal.record
    assert holds(good, trust)
    for _ in range(2000):
        nodes, at = good.nodes[:], chance.randrange(8)
        match chance.randrange(5):
            case 0:
                nodes[at] = garbled(chance, nodes[at])
            case 1:
                del nodes[at]
            case 2:
                nodes.insert(chance.randrange(8), nodes.pop(at))
            case 3:
                del nodes[at:]
            case 4:
                del nodes[at:]
                while len(nodes) < chance.choice([8, 9]):
                    nodes.append(chain.link(nodes, Resumed("Eve")))
        assert holds(good._replace(nodes=nodes), trust) == (nodes == good.nodes)


def test_a_seal_cannot_be_dropped_moved_or_made_by_another_key(signed, tmp_path):
    _, journal, trust = signed
    good, (first, last) = journal.record, journal.record.seals
    for seals in ([], [first], [last], [last, first], [first, last, last]):
        assert not holds(good._replace(seals=seals), trust)
    assert not holds(good._replace(run="0" * 13), trust)
    with team.acting_as(team.User(tmp_path / "eve").create()):
        forged = good._replace(seals=[first, Seal(last.tail, signing.sign(last.tail.encode()))])
    assert first_break(forged, forged.decoded(), trust).rule == "untrusted-key"


def test_fuzzed_notes_get_an_error_or_are_the_same_record(signed):
    _, journal, trust = signed
    chance, line = random.Random(2), notes.encode(journal.record)
    assert notes.decode(line, TREE) == journal.record
    for _ in range(3000):
        try:
            found = notes.decode(garbled(chance, line), TREE)
        except UserError:
            continue
        tails = [seal.tail for seal in found.seals]
        is_same = (found.run, found.nodes, tails) == (
            RUN,
            journal.record.nodes,
            [s.tail for s in journal.record.seals],
        )
        assert is_same or not holds(found, trust)
    with pytest.raises(UnknownFormatError, match="format 2"):
        notes.decode(b'{"format": 2, "all": "new"}', TREE)


def test_the_engine_does_not_sign_on_after_tampering(signed, user):
    repo, journal, _ = signed
    forged = chain.link(journal.record.nodes[:7], Resumed("Eve"))
    tree = repo.objects.edit_tree(
        repo.tree_of(journal.tip), {"events/0000/07.json": Entry("100644", repo.objects.write(forged))}
    )
    with pytest.raises(DamagedError, match="not as it was signed"):
        extended(user, repo.commit(tree, [], "Run"), 1)


def test_oversized_evidence_is_refused_unread(signed, monkeypatch):
    repo, journal, _ = signed
    entry = Entry("100644", repo.objects.write(bytes(1024 * 1024)))
    huge = repo.objects.edit_tree(None, {f"events/{n}": entry for n in range(129)})
    bomb = Entry("40000", repo.objects.edit_tree(None, {}))
    for _ in range(9):
        bomb = Entry("40000", repo.objects.edit_tree(None, {str(n) * 200: bomb for n in range(10)}))
    for tree in (huge, bomb.id):
        with pytest.raises(DamagedError, match="oversized"):
            Journal(repo, RUN, repo.commit(tree, [], "Run"))
    with pytest.raises(DamagedError, match="oversized"):
        Record(RUN, [b""] * (record.MAX_EVENTS + 1), []).decoded()
    repo.move([notes.attach(repo, journal.record, [TREE])])
    monkeypatch.setattr(limits, "MAX_BYTES", 100)
    with pytest.raises(DamagedError, match="oversized"):
        notes.lines(repo, TREE)
