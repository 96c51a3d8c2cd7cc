"""Developers who share a bare remote, and ways to look at and forge what they record."""

import shutil
from contextlib import contextmanager
from unittest import mock

from git_agent.audit.gate import verify_range
from git_agent.audit.scratch import scratch
from git_agent.evidence import chain, index, notes, signing
from git_agent.evidence.journal import RUNS, Journal
from git_agent.state.run import State
from git_agent.state.summary import summarize
from git_agent.store.repo import Repo
from tests.kit import NOTES, User

SIGNERS = ".git-agent/allowed_signers"
TWO_WRITERS = """
name: two
roles:
  first: {writes: [source]}
  second: {writes: [source]}
graph:
  $START: {new: {role: first}}
  first: {done: {role: second}}
  second: {done: {role: $END}}
"""
FILES = {**NOTES, "notes.txt": "".join(f"line {n}\n" for n in range(1, 21))}
TWO_EDITS = {
    "first": "sed -i 's/^line 10$/ten/' notes.txt",
    "second": "sed -i 's/^line 12$/twelve/' notes.txt",
}


@contextmanager
def acting_as(user):
    """For calls into the product from the test's own process."""
    with mock.patch.dict("os.environ", user.env, clear=True):
        repo = Repo.discover(user.repo)
        try:
            yield repo
        finally:
            repo.objects.close()


def key_of(user):
    with mock.patch.dict("os.environ", user.env, clear=True):
        return signing.public_key()


def person(folder):
    user = User(folder)
    user.configure(sandbox={"mode": "none"})
    return user


def team(folder, files=FILES, init=""):
    """Two people whose keys the repository trusts, each with a clone of `folder/remote.git`."""
    ann, ben = person(folder / "ann"), person(folder / "ben")
    ann.create({**files, SIGNERS: f"ann {key_of(ann)}\nben {key_of(ben)}\n"}, init=init)
    ann.sh("git clone -q --bare . ../../remote.git; git remote add origin ../../remote.git; git fetch -q")
    ben.sh("git clone -q ../../remote.git .; git remote set-url origin ../../remote.git")
    return ann, ben


def copy_of(user, folder):
    """The same person, key and repository in a home of its own, without the runs' worktrees."""
    other = User(folder)
    other.settings = user.settings
    for name in (".config", "shop"):
        shutil.copytree(user.home / name, folder / name, dirs_exist_ok=True)
    shutil.rmtree(other.repo / ".git/worktrees", ignore_errors=True)
    return other


def judged(user, span="main..HEAD"):
    """The outcome of a range, in this process and without a remote."""
    with acting_as(user) as repo, scratch(repo) as view:
        return verify_range(view, *map(repo.require, span.split("..")), None, None)


def broken(user, span="main..HEAD"):
    return {problem.rule for problem in judged(user, span).problems}


def rules(result):
    return {problem["rule"] for problem in result["problems"]}


def events_of(repo, run):
    return [node.event for node in Journal(repo, run, repo.refs(RUNS + run)[RUNS + run]).record.decoded()]


def sign(repo, events, tree=None):
    """A journal of these events, validly signed whatever they say. Nothing is stored under a ref."""
    journal = Journal(repo, events[0].run)
    for event in events:
        journal.record.nodes.append(chain.link(journal.record.nodes, event))
    try:
        state = State(events)
        summary = chain.canonical(summarize(state, journal.record.decoded()[0].time)).decode()
        tree = tree or state.now.tree
    except Exception:
        summary = ""
    journal.commit(events[0].base_tree, tree or events[0].base_tree, f"Run\n\n{summary}", [])
    return journal


def replace_run(repo, events):
    """Put these events in the place of their run, with its note."""
    journal, state = sign(repo, events), State(events)
    moves = index.moves(repo, state.start, state.now.head, events)
    repo.git("update-ref", "-d", notes.NOTES)
    repo.move(
        [
            *moves,
            notes.attach(repo, journal.record, [state.now.head]),
            (RUNS + events[0].run, journal.tip, None),
        ]
    )
