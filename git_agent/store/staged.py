"""Reading a blob from inside a hook, where the imports of the rest of this package would double the wait."""

import os


def read(id: str) -> bytes:
    """Git has set the hook's folder and variables to those of the repository being committed to."""
    ours, theirs = os.pipe()
    argv = ["git", "--no-replace-objects", "cat-file", "blob", id]
    child = os.posix_spawnp("git", argv, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, theirs, 1)])
    os.close(theirs)
    with os.fdopen(ours, "rb") as pipe:
        content = pipe.read()
    if os.waitpid(child, 0)[1]:
        raise SystemExit(f"git agent: cannot read the object {id}, so the scope was not checked.")
    return content
