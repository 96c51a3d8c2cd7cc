"""The git objects that a run's events name, read in bulk."""

import os
import re
from collections.abc import Iterator, Sequence

from git_agent.audit.problem import Problem
from git_agent.change import Change
from git_agent.evidence import chain
from git_agent.evidence.events import Checked, Event, Merged, RolledBack, Started, Step
from git_agent.store.objects import Commit, MissingObjectError
from git_agent.store.repo import Repo

_BRANCH = re.compile(r"|HEAD|refs/heads/[^\x00-\x20~^:?*\[\\]+")


def misnamed(repo: Repo, events: Sequence[Event]) -> Iterator[Problem]:
    """Names go to git and into paths, so none may be a revision, an option or anything else."""
    object_id = re.compile("[0-9a-f]{64}" if repo.objects.algorithm == "sha256" else "[0-9a-f]{40}")
    own_id = re.compile(chain.ID)
    for seq, event in enumerate(events):
        names = [(object_id, name, "an object id") for name in (*_commits(event), *_trees(event))]
        if isinstance(event, Step | RolledBack):
            names.append((own_id, event.id, "a step id"))
        if isinstance(event, Step) and event.commit is not None:
            names.append((object_id, event.commit, "an object id"))
        if isinstance(event, Started | Merged):
            names.append((_BRANCH, event.target, "a branch"))
        for pattern, name, kind in names:
            if not pattern.fullmatch(name):
                yield Problem("format", f"Event {seq}: {name[:80]!r} is not {kind}.")


def _commits(event: Event) -> list[str]:
    """Those that travel with the journal, which a discarded attempt's does not."""
    if isinstance(event, Step):
        return [] if event.commit is None or event.offences else [event.commit]
    if isinstance(event, Started):
        return [event.base]
    if isinstance(event, Merged):
        return [event.commit, event.onto]
    return [event.revert] if isinstance(event, RolledBack) and event.revert is not None else []


def _trees(event: Event) -> list[str]:
    if isinstance(event, Step):
        return [event.before, event.tree]
    if isinstance(event, Merged):
        return [event.tree, *(checked.tree for checked in event.checks)]
    if isinstance(event, Started):
        return [event.base_tree]
    return [event.tree] if isinstance(event, Checked) else []


def commits(repo: Repo, events: Sequence[Event]) -> dict[str, Commit]:
    """Each commit that the events name. An object of another kind is left out."""
    ids = list(dict.fromkeys(name for event in events for name in _commits(event)))
    out, at, found = repo.git.raw("cat-file", "--batch", "--buffer", stdin=_lines(ids)), 0, {}
    for id in ids:
        start = out.index(b"\n", at) + 1
        _, kind, *size = out[at:start].split()
        if not size:
            raise MissingObjectError(f"The commit {id[:12]} is not in this clone. Run `git agent fetch`.")
        at = start + int(size[0]) + 1
        if kind == b"commit" and (head := re.match(rb"tree (\w+)\n((?:parent \w+\n)*)", out[start:at])):
            found[id] = Commit(head[1].decode(), head[2].decode().split()[1::2], "")
    return found


def changes(repo: Repo, commits: dict[str, Commit]) -> dict[str, list[Change]]:
    """What each commit changes against its first parent, where that is among them."""
    found: dict[str, list[Change]] = {
        id: [] for id, commit in commits.items() if commit.parents and commit.parents[0] in commits
    }
    options = ("-r", "-z", "--no-renames", "--no-ext-diff", "--ignore-submodules=none", "--stdin")
    pairs = [f"{id} {commits[id].parents[0]}" for id in found]
    fields = iter(repo.git.fields("diff-tree", *options, stdin=_lines(pairs)) if pairs else ())
    current: list[Change] = []
    for field in fields:
        if field.startswith(":"):
            current.append(Change(next(fields), *field[1:].split()[:4]))
        else:
            current = found[field]
    return found


def _lines(names: Sequence[str]) -> bytes:
    return os.fsencode("".join(f"{name}\n" for name in names))
