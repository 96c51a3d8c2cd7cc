"""The program behind `hooks/check-scope`. It is run as a file, so that it imports little but `scope`.

Its argument is the scope's file. On stdin is git's raw diff of the index against each parent.
"""

import json
import os
import sys

# These must stay lazy: `main` first has to say where the package is.
lazy from git_agent import scope
lazy from git_agent.change import Change
lazy from git_agent.store.staged import read
lazy from git_agent.text import one_line

_MOST_SHOWN = 50


def _changes(diffs: str) -> list[Change]:
    parents: list[dict[str, Change]] = []
    changes: list[Change] = []
    fields = diffs.split("\0")[:-1]
    for meta, path in zip(fields[::2], fields[1::2], strict=True):
        if meta == "end":
            parents.append({change.path: change for change in changes})
            changes = []
        else:
            changes.append(Change(path, *meta[1:].split()[:4]))
    if not parents:
        sys.exit("git agent: git could not list what is staged, so the scope was not checked.")
    # What a merge takes unchanged from the other side is not this commit's doing.
    return [change for path, change in parents[0].items() if all(path in other for other in parents)]


def _read(id: str) -> bytes:
    """Only mixed files and additions to tests need their content read."""
    return read(id)


def main() -> None:
    with open(sys.argv[1], "rb") as file:  # noqa: PTH123 (pathlib is slow to import)
        since, data = file.read().split(b"\n")[2:4]
    limit = json.loads(data)
    sys.path += limit["imports"]

    writes, allow = limit["writes"], limit["allow"]
    changes = _changes(os.fsdecode(sys.stdin.buffer.read()))
    changes = [change._replace(**limit["own"].get(change.path, {})) for change in changes]
    changes = [c for c in changes if (c.old_mode, c.old_id) != (c.new_mode, c.new_id)]
    found = scope.violations(changes, writes, scope.Paths(limit["paths"]), _read, allow)
    if not found and (writes != [] or allow):
        return

    lines = [f"git agent: this commit is outside the scope of '{one_line(limit['name'])}' [out-of-scope]"]
    lines += [f"  {one_line(violation.message, 1000)}" for violation in found[:_MOST_SHOWN]]
    lines += [f"  and {len(found) - _MOST_SHOWN} more"] * (len(found) > _MOST_SHOWN)
    lines.append(one_line(scope.describe(writes, allow), 2000))
    lines.append(
        "Undo those changes: the same rule is applied to the worktree when the stage ends."
        if since
        else "Unstage those changes, or have the owner of this checkout change `git agent hooks scope`."
    )
    sys.exit("\n".join(lines))


if __name__ == "__main__":
    main()
