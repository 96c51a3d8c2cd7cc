"""Keys and `allowed_signers`, against OpenSSH's own programs."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from git_agent.audit.trust import trusted
from git_agent.errors import UserError
from git_agent.evidence import signers, signing
from tests.audit import team
from tests.kit import until

pytestmark = pytest.mark.skipif(not shutil.which("ssh-agent"), reason="needs OpenSSH")


def openssh_accepts(user, entry, signature):
    user.write({"allowed": entry + "\n", "sig": signature})
    check = ["ssh-keygen", "-Y", "verify", "-f", "allowed", "-I", "ann", "-n", "git-agent", "-s", "sig"]
    return user.call(check, stdin="tail").returncode == 0


def signature_of(user):
    with team.acting_as(user):
        return signing.sign(b"tail")


@pytest.fixture
def agent(user):
    """An ssh-agent of the test's own. A socket's path must be short."""
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "agent")
        process = subprocess.Popen(
            [user.bin / "ssh-agent", "-D", "-a", socket], env=user.env, stdout=subprocess.DEVNULL
        )
        try:
            until(socket.exists)
            yield str(socket)
        finally:
            process.terminate()
            process.wait()


def test_the_users_own_key(user):
    user.create(setup="ssh-keygen -qt ed25519 -N '' -f ~/id").configure(signing_key="~/id")
    assert openssh_accepts(user, f"ann {user.sh('cat ~/id.pub')}", signature_of(user))
    assert not (user.home / ".config/git-agent/signing_key").exists()
    theirs = user.sh("printf tail | ssh-keygen -Y sign -f ~/id -n git-agent")
    assert signing.signer(b"tail", theirs) == team.key_of(user)
    assert signing.signer(b"tail", user.sh("printf tail | ssh-keygen -Y sign -f ~/id -n git")) is None
    assert signing.fingerprint(team.key_of(user)) in user.sh("ssh-keygen -lf ~/id")


@pytest.mark.parametrize("name", ["~/id", "~/id.pub"])
def test_a_key_in_ssh_agent(user, agent, name):
    user.create(
        setup="ssh-keygen -qt ed25519 -N '' -f ~/id; cp ~/id ~/plain; ssh-keygen -qp -a1 -N secret -f ~/id"
    )
    user.configure(signing_key=name)
    with pytest.raises(UserError, match="SSH_AUTH_SOCK is not set"):
        signature_of(user)
    user.env["SSH_AUTH_SOCK"] = agent
    with pytest.raises(UserError, match="does not hold it"):
        signature_of(user)
    user.sh("ssh-add ~/plain; rm ~/plain")
    assert openssh_accepts(user, f"ann {user.sh('cat ~/id.pub')}", signature_of(user))
    if name == "~/id":
        user.run(writer="echo six >> notes.txt")
        assert user.agent("verify")["ok"]


@pytest.mark.parametrize(
    ("make", "error"), [("ssh-keygen -qt ecdsa -N '' -f ~/id", "not an ed25519"), (":", "Cannot read")]
)
def test_a_key_that_cannot_serve(user, make, error):
    user.create(setup=make).configure(signing_key="~/id")
    with pytest.raises(UserError, match=error):
        signature_of(user)


def test_entries_mean_what_they_mean_to_openssh(user):
    signature, key = signature_of(user.create()), team.key_of(user)
    entries = {
        "ann KEY a comment": True,
        '"ann,a b" KEY': True,
        "# ann KEY": False,
        'ann namespaces="git,git-*" KEY': True,
        'ann namespaces="git" KEY': False,
        'ann NAMESPACES="*,!git-agent" KEY': False,
        'ann valid-after="20200101",valid-before="209901011200Z" KEY': True,
        'ann valid-after="20990101" KEY': False,
        'ann valid-before="20200101000000" KEY': False,
        'ann valid-before="soon" KEY': False,
        "ann valid-before=20990101 KEY": False,
        "ann cert-authority KEY": False,
        "ann unknown KEY": False,
        "@revoked KEY": False,
        'ann valid-before="20200101" KEY\nann KEY': True,
    }
    for entry, expected in entries.items():
        assert openssh_accepts(user, entry.replace("KEY", key), signature) == expected, entry
        with team.acting_as(user) as repo:
            assert bool(trusted(repo, user.repo / "allowed").valid(key)) == expected, entry


def test_a_signer_cannot_date_its_way_back_in(user):
    key, then = team.key_of(user), signers.moment("20210101Z")
    user.create({team.SIGNERS: f'ann valid-after="20200101",valid-before="20220101" {key}\n'})
    with team.acting_as(user) as repo:
        assert trusted(repo, None).objection(key, [then]).rule == "expired-key"
        assert trusted(repo, None, at=then).objection(key, [then]) is None
        assert trusted(repo, None, at=then).objection(key, [time.time()]).rule == "expired-key"
        user.write({"other": f"ann {key}\n", ".git-agent/revoked_keys": f"{key} stolen\n"})
        assert trusted(repo, user.repo / "other", at=then).objection(key, [then]).rule == "revoked-key"
