"""A folder that holds a tree, seen only through the engine's own index and ignore rules."""

import os
import re
import stat
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from git_agent import scope
from git_agent.errors import UserError
from git_agent.store.git import Git
from git_agent.store.repo import Repo
from git_agent.threads import threads
from git_agent.workspace import ignore, private_git
from git_agent.workspace.files import allow, remove, tame
from git_agent.workspace.submodules import Submodule

# Any other filter may be a script in the tree, which an agent can rewrite.
_TRUSTED_FILTERS = ("lfs", "git-crypt")
_INDEX_CONFIG = (
    "core.bare=false",
    "core.fileMode=true",
    "core.symlinks=true",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.ignoreStat=false",
    "core.untrackedCache=false",
    "core.splitIndex=false",
    "core.sparseCheckout=false",
    "index.sparse=false",
    "core.safecrlf=false",
    "core.eol=lf",
    f"core.attributesFile={os.devnull}",
    "checkout.workers=0",
    # A file that cannot be downloaded stays a pointer, as it does in the user's checkout.
    "lfs.skipDownloadErrors=true",
)


def tree_git(repo: Repo, path: Path, index: Path) -> Git:
    """Git for this folder and index, whatever its `.git` and the user's settings say."""
    drivers = {key[7:].rpartition(".")[0] for key in repo.config if key.startswith("filter.")}
    off = [
        f"filter.{driver}.{setting}"
        for driver in sorted(drivers.difference(_TRUSTED_FILTERS))
        for setting in ("clean=", "smudge=", "process=", "required=false")
    ]
    # For a git that has configured hooks, but cannot yet turn them off by event.
    hooks = [key.removesuffix("command") for key in repo.config if re.fullmatch(r"hook\..+\.command", key)]
    off += [f"{hook}enabled=false" for hook in hooks]
    converts = repo.flag("core.autocrlf") or repo.config.get("core.autocrlf") == "input"
    git = Git(path, (f"--git-dir={repo.git_dir}", f"--work-tree={path}"), repo.git.env)
    autocrlf = f"core.autocrlf={'input' if converts else 'false'}"
    # The repository's setting is about its own disk, and would hide `A.py` beside `a.py` on this one.
    folds = repo.flag("core.ignorecase") and os.path.lexists(str(Path.home()).swapcase())
    settings = (*_INDEX_CONFIG, *off, autocrlf, f"core.ignoreCase={folds}")
    return git.using(*settings, GIT_INDEX_FILE=str(index), GIT_ATTR_NOSYSTEM="1")


def _is_readable_file(path: Path) -> bool:
    return not path.is_symlink() and path.is_file() and os.access(path, os.R_OK)


class Checkout:
    """`state` is a folder outside `path` for the index and the private git directory.

    With `paths`, snapshots leave out build folders that the tree's own new ignore rules name.
    """

    def __init__(
        self,
        repo: Repo,
        path: Path,
        state: Path,
        ignored: Iterable[str] = (),
        paths: scope.Paths | None = None,
    ) -> None:
        self.repo, self.path, self.state, self._paths = repo, path, state, paths
        self.index, self.git_dir = state / "index", state / "git"
        self.git = tree_git(repo, path, self.index)
        self._ignored = list(ignored)
        self._tree: str | None = None
        """What the index holds, where this process knows it."""

    @cached_property
    def _excludes(self) -> str:
        self.state.mkdir(parents=True, exist_ok=True)
        (self.state / "ignored").write_bytes(os.fsencode("\n".join(self._ignored) + "\n"))
        return f"--exclude-from={self.state / 'ignored'}"

    def ignore(self, paths: Iterable[str]) -> None:
        """Keep these paths, which the engine put here, out of snapshots."""
        if new := [p for p in map(ignore.literal, paths) if p not in self._ignored]:
            self._ignored += new
            self.__dict__.pop("_excludes", None)

    def ignore_users_files(self) -> None:
        """Keep out what the user's personal ignore rules cover, such as their editor's files."""
        tame(self.path)
        if new := self._untracked(self.git, self._excludes):
            seen = {*self._untracked(self.git, self._excludes, *self.repo.personal_excludes())}
            self.ignore(path.rstrip("/") for path in new if path not in seen)

    def exists(self) -> bool:
        return self.path.is_dir() and not self.path.is_symlink() and self.index.exists()

    def reset(self, tree: str) -> None:
        """Make the folder hold this tree. Ignored files stay."""
        self._restore(tree, [self._excludes])

    def scrub(self, tree: str, keep: Iterable[str] = ()) -> None:
        """Make the folder hold this tree and, apart from the paths to keep, nothing else."""
        keep = list(keep)
        self._restore(tree, [f"--exclude={ignore.literal(path)}" for path in keep], keep)

    def _restore(self, tree: str, excludes: list[str], only: list[str] | None = None) -> None:
        self.state.mkdir(parents=True, exist_ok=True)
        # The holder of the run's lock is the only user of this index.
        self.index.with_name("index.lock").unlink(missing_ok=True)
        if self.exists():
            folders = tame(self.path, {str(self.path / path) for path in only or ()})
            self._clean(excludes)
            # Git lists neither an empty folder nor what is named `.git`.
            for folder in reversed(folders) if only is not None else ():
                if folder.endswith("/.git"):
                    remove(Path(folder))
                with suppress(OSError):
                    os.rmdir(folder)  # noqa: PTH106 (for every folder, pathlib is too slow)
        else:
            remove(self.path)
            self.index.unlink(missing_ok=True)
            self.path.mkdir(parents=True)
        git = self.git if self._may_download(tree) else self.git.using(f"lfs.url=file://{os.devnull}")
        git("read-tree", "--reset", "-u", tree)
        self._tree = tree
        if (self.state / "modules").exists() or (self.state / "cloned").exists():
            self._clean(excludes)  # Git leaves the folder of a submodule that the tree no longer has.
        self.fill_submodules(scrub=only is not None)

    def _may_download(self, tree: str) -> bool:
        """LFS acts with the user's keys, so it must not go to a server that an agent has named."""
        if "filter.lfs.smudge" not in self.repo.config and "filter.lfs.process" not in self.repo.config:
            return True
        users, file = self.repo.file("HEAD", ".lfsconfig"), self.path / ".lfsconfig"
        present = users if not os.path.lexists(file) else _is_readable_file(file) and file.read_bytes()
        return self.repo.file(tree, ".lfsconfig") == users == present

    def _clean(self, excludes: list[str]) -> None:
        for path in self._untracked(self.git, *excludes):
            remove(self.path / path)

    def snapshot(self) -> str:
        """The tree that the folder holds now."""
        if not self.exists():
            raise UserError(f"{self.path} is gone.")
        self.index.with_name("index.lock").unlink(missing_ok=True)
        tame(self.path)
        settled, changed = time.time() - 1, self._changed()
        for path in changed:
            allow(self.path / path, stat.S_IRUSR)
        if changed or self._tree is None:
            paths = os.fsencode("".join(f"{path}\0" for path in changed))
            self.git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=paths)
            self._tree = self.git("write-tree")
        elif self.index.stat().st_mtime < settled:
            # Git reads again each file that is as new as the index. Those have just been found unchanged.
            os.utime(self.index, (settled, settled))
        return self._tree

    def _changed(self) -> list[str]:
        # `git add` would run git inside nested repositories, under settings that an agent wrote.
        listing = threads().submit(self._untracked, self.git, self._excludes)
        rows = self.git.fields("diff-files", "--name-status", "-z", "--ignore-submodules=dirty")
        new = listing.result()
        touched = dict(zip(rows[1::2], rows[::2], strict=True))
        # What is now a folder, a pipe or a link's far side is no longer a file of the tree.
        gone = [path for path, status in touched.items() if status == "D" or self._is_special(path)]
        if gone:
            self.git(
                "update-index", "--force-remove", "-z", "--stdin", stdin=os.fsencode("\0".join(gone) + "\0")
            )
            self._tree, new = None, self._untracked(self.git, self._excludes)
        changed = list(touched.keys() - set(gone))
        output = self._output(new)
        for path in (path for path in new if path not in output):
            changed += self._nested(path) if path.endswith("/") else [path]
        return changed

    def _output(self, new: list[str]) -> set[str]:
        if not self._paths or not any("/" in path for path in new):
            return set()
        visible = self._untracked(self.git, self._excludes, "--exclude-per-directory=.gitignore")
        if {*visible} >= {*new}:
            return set()
        # Only rules that are themselves delivered count, which a folder that ignores itself has not.
        tracked = self.git.fields("ls-files", "-z")
        files = {path: self.path / path for path in (*tracked, *visible) if ignore.is_rule_file(path)}
        texts = {p: f.read_bytes() for p, f in files.items() if _is_readable_file(f)}
        (self.state / "rules").write_bytes(os.fsencode("\n".join(ignore.joined(texts)) + "\n"))
        kept = self._untracked(self.git, self._excludes, f"--exclude-from={self.state / 'rules'}")
        return ignore.build_output({*new} - {*kept}, [*tracked, *kept], self._paths)

    def _is_special(self, path: str) -> bool:
        file = self.path / path
        return not (file.is_symlink() or file.is_file() or (file / ".git").exists())

    def _nested(self, folder: str) -> list[str]:
        """A repository inside the tree: a submodule if it is declared, else just its files."""
        declared = self.git.maybe("config", "-f", ".gitmodules", "--get-regexp", r"\.path$") or ""
        if any(line.endswith(f".path {folder[:-1]}") for line in declared.split("\n")):
            return [folder[:-1]]
        inside = self._untracked(tree_git(self.repo, self.path / folder, self.state / "none"), self._excludes)
        return [
            p
            for path in inside
            for p in (self._nested(folder + path) if path[-1] == "/" else [folder + path])
        ]

    @staticmethod
    def _untracked(git: Git, *excludes: str) -> list[str]:
        return git.fields("ls-files", "--others", "-z", *excludes)

    def lend(self, head: str, only: Sequence[str] | None = None) -> None:
        """Point the folder's `.git` at a fresh private git directory whose HEAD is this commit.

        With `only`, it has no objects but those and the commit's.
        """
        for submodule in self._submodules():
            submodule.disown()
        private_git.create(self.git_dir, self.repo, head, self.index)
        if only is not None:
            private_git.cut_off(self.git_dir, self.repo, [head, *only])
        (self.git_dir / "info/exclude").write_bytes(os.fsencode("\n".join(self._ignored) + "\n"))
        self.point_at(self.git_dir)

    def point_at(self, git_dir: Path) -> None:
        allow(self.path, stat.S_IRWXU)
        remove(self.path / ".git")
        (self.path / ".git").write_bytes(b"gitdir: %s\n" % os.fsencode(git_dir))

    def _submodules(self) -> list[Submodule]:
        if not (self._tree and (self.path / ".gitmodules").exists()):
            return []
        return [Submodule(self, path, commit) for path, commit in self.repo.submodules(self._tree).items()]

    def fill_submodules(self, *, scrub: bool = False) -> None:
        for submodule in self._submodules():
            submodule.fill(scrub=scrub)

    def unsaved(self) -> list[str]:
        """Changes inside submodules, which no snapshot of this repository can hold."""
        return [path for submodule in self._submodules() for path in submodule.unsaved()]
