"""A repository: its refs, trees and history."""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from git_agent.change import ABSENT, SUBMODULE, Change
from git_agent.errors import UserError
from git_agent.store.git import Git
from git_agent.store.objects import TREE, Entry, Objects

_LOCATING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_CEILING_DIRECTORIES", "GIT_DISCOVERY_ACROSS_FILESYSTEM")
_DIFF = ("diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")


class NotARepositoryError(UserError):
    pass


class Move(NamedTuple):
    """A ref update. It fails unless the ref is at `old`: "" for absent, None for anywhere."""

    ref: str
    new: str
    old: str | None = None


class Repo:
    def __init__(
        self,
        top: Path,
        git_dir: Path,
        common: Path,
        algorithm: str,
        *,
        bare: bool = False,
        aside: Path | None = None,
    ) -> None:
        self.top, self.git_dir, self.common, self.bare = top, git_dir, common, bare
        options = (f"--git-dir={git_dir}",) + (() if bare else (f"--work-tree={top}",))
        self.git = Git(top, options, {"GIT_OBJECT_DIRECTORY": str(aside)} if aside else {})
        self.objects = Objects(self.git, aside or common / "objects", algorithm)
        self._listed: tuple[str, list[str]] = "", []

    @classmethod
    def discover(cls, folder: Path, env: Mapping[str, str] = os.environ) -> Repo:
        git = Git(folder, env={name: env[name] for name in _LOCATING if name in env})
        asked = ("--git-dir", "--git-common-dir", "--show-object-format", "--show-toplevel")
        done = git.attempt("rev-parse", "--path-format=absolute", *asked)
        answers = os.fsdecode(done.stdout).split("\n")[:-1]
        if len(answers) < 3:
            if b"not a git repository" in done.stderr:
                raise NotARepositoryError(
                    f"{folder} is not a git repository. Go into one, or run `git init`."
                )
            raise UserError(os.fsdecode(done.stderr).strip().removeprefix("fatal: "))
        git_dir, common, algorithm, *top = answers
        return cls(Path(top[0] if top else git_dir), Path(git_dir), Path(common), algorithm, bare=not top)

    def writing_to(self, folder: Path) -> Repo:
        """The same repository, with new objects going to this folder and not into it."""
        (folder / "info").mkdir(parents=True, exist_ok=True)
        (folder / "info/alternates").write_bytes(os.fsencode(self.objects.folder) + b"\n")
        repo = Repo(self.top, self.git_dir, self.common, self.objects.algorithm, bare=self.bare, aside=folder)
        repo._listed = self._listed
        return repo

    @cached_property
    def config(self) -> dict[str, str]:
        pairs = (entry.partition("\n") for entry in self.git.fields("config", "--list", "-z"))
        return {key: value if given else "true" for key, given, value in pairs}

    def flag(self, key: str) -> bool:
        return self.config.get(key, "").lower() in ("true", "yes", "on", "1")

    def personal_excludes(self) -> list[str]:
        """Options for `ls-files` that apply the ignore rules which the user keeps outside the tree."""
        default = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")
        named = self.git.maybe("config", "--type=path", "core.excludesFile")
        files = (self.top / named if named else default, self.common / "info/exclude")
        return [f"--exclude-from={file}" for file in files if file.is_file()]

    def stores(self) -> list[Path]:
        """The folders that git reads for this repository, with those that it borrows objects from."""
        found = [self.objects.folder]
        for folder in found:
            if (listing := folder / "info/alternates").is_file():
                names = [n for n in os.fsdecode(listing.read_bytes()).split("\n") if n[:1] not in ("", "#")]
                found += [path for name in names if (path := (folder / name).resolve()) not in found]
        return [self.common, *found[1:]]

    @cached_property
    def user(self) -> str:
        """`Name <address>`, as git would commit."""
        ident = self.git.maybe("var", "GIT_COMMITTER_IDENT")
        return ident.rsplit(" ", 2)[0] if ident else "git agent <git-agent@localhost>"

    def commit(self, tree: str, parents: Iterable[str], message: str) -> str:
        return self.objects.write_commit(tree, parents, message, f"{self.user} {time.strftime('%s %z')}")

    def resolve(self, revision: str) -> str | None:
        """The commit that the revision names."""
        return self.git.maybe("rev-parse", "--verify", "-q", "--end-of-options", f"{revision}^{{commit}}")

    def require(self, revision: str) -> str:
        if commit := self.resolve(revision):
            return commit
        if revision == "HEAD":
            raise UserError("This branch has no commits yet. Make a first commit, then try again.")
        raise UserError(f"'{revision}' is no commit in this repository. Check the name, or fetch it.")

    def tree_of(self, commit: str) -> str:
        return self.objects.commit(commit).tree

    def branch(self) -> str:
        """The full name of the branch checked out here; empty for a detached HEAD."""
        return self.git.maybe("symbolic-ref", "-q", "HEAD") or ""

    def refs(self, *patterns: str) -> dict[str, str]:
        lines = self.git("for-each-ref", "--format=%(refname) %(objectname)", *patterns).split("\n")
        return dict(line.split(" ") for line in lines if line)

    def tip(self, ref: str) -> str:
        """Empty if there is no such ref. Unlike `refs`, it does not read those beside it."""
        return self.git.maybe("show-ref", "--verify", "--hash", ref) or ""

    def move(self, moves: Iterable[Move], reason: str = "git agent") -> None:
        """Update refs, all or none, in this order. A `new` of "" deletes."""
        absent = "0" * (64 if self.objects.algorithm == "sha256" else 40)
        lines = [
            f"update {ref} {new or absent}" + ("" if old is None else f" {old or absent}")
            for ref, new, old in moves
        ]
        # Without the closing `commit`, as when we die while writing, git does nothing.
        script = "\n".join(["start", *lines, "commit", ""])
        self.objects.sync()
        self.git("update-ref", "-m", reason, "--stdin", stdin=os.fsencode(script))

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.git.maybe("merge-base", "--is-ancestor", older, newer) is not None

    def changes(self, old: str, new: str) -> list[Change]:
        if old == new:
            return []
        fields = self.git.fields(*_DIFF, "-z", "--no-renames", old, new)
        return [
            Change(path, *meta[1:].split()[:4]) for meta, path in zip(fields[::2], fields[1::2], strict=True)
        ]

    def diff(self, old: str, new: str, *options: str) -> bytes:
        return self.git.using("core.quotePath=false").raw(*_DIFF, "-M", *(options or ["-p"]), old, new)

    def paths(self, tree: str) -> list[str]:
        """Sorted, and not to be changed. A tree can be huge, so all but the first are derived from that."""
        if not self._listed[0]:
            names = self.git.fields("ls-tree", "-r", "-z", "--name-only", "--full-tree", tree)
            self._listed = tree, sorted(names)
        first, paths = self._listed
        changes = self.changes(first, tree)
        added = [change.path for change in changes if change.old_mode == ABSENT]
        gone = {change.path for change in changes if change.new_mode == ABSENT}
        return sorted([path for path in paths if path not in gone] + added) if added or gone else paths

    def files(self, tree: str, wanted: Callable[[str], object] = bool) -> dict[str, Entry]:
        return {path: Entry(mode, id) for mode, id, path in self._rows(tree) if wanted(path)}

    def submodules(self, tree: str) -> dict[str, str]:
        """The commit that the tree names for each."""
        return {path: id for mode, id, path in self._rows(tree, "-d") if mode == SUBMODULE}

    def _rows(self, tree: str, *options: str) -> Iterator[tuple[str, str, str]]:
        listing = self.git.raw("ls-tree", "-r", "-z", "--full-tree", *options, tree)
        for row in re.finditer(rb"(\d+) \w+ (\w+)\t([^\0]+)\0", listing):
            yield row[1].decode(), row[2].decode(), os.fsdecode(row[3])

    def files_at(self, tree: str, paths: Iterable[str]) -> dict[str, Entry]:
        """What `files` has under these paths, without listing the rest."""
        entries = cache(self.objects.entries)

        def find(path: str) -> Entry | None:
            found: Entry | None = Entry(TREE, f"{tree}^{{tree}}")
            for name in path.split("/"):
                found = entries(found.id).get(name) if found and found.mode == TREE else None
            return found

        return {path: entry for path in paths if (entry := find(path)) and entry.mode != TREE}

    def file(self, tree: str, path: str) -> bytes | None:
        if "\n" not in path and "\r" not in path:
            return self.objects.find(f"{tree}:{path}")
        entry = self.files_at(tree, [path]).get(path)  # The reader takes names by the line.
        return self.objects.find(entry.id) if entry else None

    def uncommitted(self) -> list[str]:
        """Changed files, and untracked files and folders."""
        options = ("--untracked-files=normal", "--ignore-submodules=dirty", "--no-renames")
        return [row[3:] for row in self.git.fields("status", "--porcelain", "-z", *options)]

    def worktrees(self) -> dict[Path, str]:
        """Each worktree, with the full name of its branch."""
        found: dict[Path, str] = {}
        for field in self.git.fields("worktree", "list", "--porcelain", "-z"):
            key, _, value = field.partition(" ")
            if key == "worktree":
                found[path := Path(value)] = ""
            elif key == "branch":
                found[path] = value
        return found

    def merge_trees(self, base: str, ours: str, theirs: str) -> tuple[str, list[str]]:
        """A three-way merge of trees: the result, and the paths in conflict."""
        if base in (ours, theirs):
            return (theirs if base == ours else ours), []
        # `merge-tree --merge-base` needs git 2.40; these commits give any version that base.
        root = self.commit(base, [], "base")
        sides = [self.commit(tree, [root], side) for side, tree in (("ours", ours), ("theirs", theirs))]
        done = self.git.attempt("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", *sides)
        tree, *conflicts = os.fsdecode(done.stdout).split("\0")
        if not tree:
            raise UserError(f"git merge-tree failed: {os.fsdecode(done.stderr).strip()}")
        return tree, list(filter(None, conflicts)) or ["(a folder)"] * done.returncode
