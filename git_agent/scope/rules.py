"""What a role may change."""

from collections.abc import Sequence
from typing import NamedTuple

from git_agent.change import ABSENT, SUBMODULE, SYMLINK, Change, PathClass, Read
from git_agent.scope.names import CLASSES
from git_agent.scope.paths import Paths
from git_agent.scope.patterns import matcher
lazy from git_agent.scope.additions import adds_lines, adds_tests

_MEANING = {
    "source": "source (everything that is in no other class)",
    "tests": "tests and their data",
    "test-config": "test configuration (such as conftest.py, or the test settings in a project file)",
    "spec": "specs and plans",
    "handoff": "handoff notes",
    "memory": "memory and instruction files (such as AGENTS.md)",
    "policy": "policy (.git-agent/, CI definitions, agent CLI settings)",
}


class Violation(NamedTuple):
    path: str
    path_class: PathClass
    message: str


def violations(
    changes: Sequence[Change],
    writes: Sequence[str] | None,
    paths: Paths,
    read: Read,
    allow: Sequence[str] = (),
) -> list[Violation]:
    """The changes outside the scope. `writes` of None is source, plus additions to tests and specs."""
    scope = ["source"] if writes is None else writes
    opened = {*scope, *allow}
    patterns = [entry for entry in scope if entry not in CLASSES]
    named, allowed = matcher(patterns), matcher([entry for entry in allow if entry not in CLASSES])
    # `!pattern` takes paths out of the classes as well.
    excluded = matcher([entry[1:] for entry in patterns if entry.startswith("!")])
    found = []
    for change in changes:
        path = change.path + "/" * (SUBMODULE in (change.old_mode, change.new_mode))
        if named(path) or allowed(path):
            continue
        may = set(allow) if excluded(path) else opened
        for name in sorted(paths.classes(change, read)):
            additive = writes is None and name in ("tests", "spec")
            if name not in may and not (additive and _adds(change, name, read)):
                found.append(Violation(change.path, name, _message(change, name, paths, additive)))
                break
    return found


def _adds(change: Change, name: PathClass, read: Read) -> bool:
    if change.old_mode == ABSENT:
        return change.new_mode not in (SYMLINK, SUBMODULE)
    old, new = change.old(read), change.new(read)
    if old is None or new is None or change.old_mode != change.new_mode:
        return False

    return adds_tests(change.path, old, new) if name == "tests" else adds_lines(old, new)


def _message(change: Change, name: PathClass, paths: Paths, additive: bool) -> str:
    kind = {SYMLINK: "the symlink ", SUBMODULE: "the submodule "}.get(change.new_mode, "")
    if change.new_mode == ABSENT:
        did = "deleted "
    elif change.old_mode == ABSENT:
        did = f"added {kind}"
    elif kind and change.old_mode != change.new_mode:
        did = f"replaced a file with {kind}"
    else:
        did = "changed the mode of " if change.old_id == change.new_id else f"edited {kind}"
    where = "in a part that is" if paths.mixed(change.path) else "which is"
    note = "; only additions that leave the rest as it was are allowed there" if additive else ""
    return f"{did}{change.path}, {where} in `{name}`{note}"


def describe(writes: Sequence[str] | None, allow: Sequence[str] = ()) -> str:
    """The scope, for an agent's prompt."""
    entries = list(dict.fromkeys([*(["source"] if writes is None else writes), *allow]))
    if not entries:
        return "This role is read-only: do not add, edit, move or delete any file."
    may = [_MEANING.get(entry, f"paths that match `{entry}`") for entry in entries if entry[:1] != "!"]
    sentences = [f"You may change: {'; '.join(may)}."]
    if excluded := [f"`{entry[1:]}`" for entry in entries if entry[:1] == "!"]:
        sentences.append(f"That excludes paths that match {', '.join(excluded)}.")
    additive = [name for name in ("tests", "spec") if writes is None and name not in entries]
    if additive:
        sentences.append(
            f"You may add new files and new cases to {' and to '.join(_MEANING[name] for name in additive)}, "
            "but not edit, skip, weaken or remove what is already there."
        )
    if closed := [text for name, text in _MEANING.items() if name not in (*entries, *additive)]:
        sentences.append(f"Apart from that, do not add, edit, move or delete: {'; '.join(closed)}.")
    return " ".join(sentences)
