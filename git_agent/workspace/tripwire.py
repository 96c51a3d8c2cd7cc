"""Noticing what an agent changed outside its worktree, where the sandbox could not prevent it.

The user and other runs work in the same repository meanwhile. So a change blocks only if it is traced to
the agent or is no part of ordinary work. Where it could be anyone's, a person should look.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from git_agent.evidence.finding import Finding
from git_agent.store.git import Git, GitError
from git_agent.text import one_line, some
from git_agent.workspace.git_trace import GitTrace

_RUNS_A_PROGRAM = re.compile(
    r"""core\.(hookspath|fsmonitor|sshcommand|gitproxy|askpass|pager|editor|alternaterefscommand|worktree)
    | (filter|hook|pager|include|includeif)\..+
    | (diff|merge|difftool|mergetool|gpg|credential|remote|trailer)\.
      (.+\.)?(external|command|cmd|textconv|driver|program|defaultkeycommand|helper|uploadpack|receivepack)
    | sequence\.editor | interactive\.difffilter | init\.templatedir | uploadpack\.packobjectshook
    | (alias|submodule)\..+\n!.*""",
    re.VERBOSE | re.DOTALL,
)
_STEERING_FILES = ("info/attributes", "info/grafts", "objects/info/alternates", "commondir")
_EVIDENCE = ("refs/agent/runs/", "refs/notes/agent")
_ENGINES = ("refs/agent/", "refs/heads/agent/", "refs/notes/agent")
_WRITES_REFS = {"branch", "tag", "update-ref", "symbolic-ref", "replace"}
_WRITES_FILES = {"add", "apply", "checkout", "clean", "mv", "reset", "restore", "rm", "stash", "switch"}

Commands = list[tuple[str, list[str]]]


class Tripwire:
    """Made before a stage. `modes_only` is for a sandbox that stops writes but not `chmod`."""

    def __init__(self, git: Git, common_dir: Path, checkout: Path, *, modes_only: bool = False) -> None:
        self._git, self._common, self._checkout = git, common_dir, checkout
        self._trace = None if modes_only else GitTrace(git, common_dir, checkout)
        self.env = self._trace.env if self._trace else {}
        self._config = self._read_config()
        self._hooks = self._read_hooks()
        self._refs = self._read_refs() if self._trace else {}
        self._head = git.maybe("rev-parse", "--verify", "HEAD") if self._trace else None
        self._files = self._read_files()

    def findings(self) -> list[Finding]:
        try:
            found = list(self._changed_hooks())
            commands = self._trace.commands() if self._trace else []
            config = self._read_config()
            if self._trace:
                found += self._changed_config(config, commands)
                found += self._changed_refs(self._trace, commands)
            # Looking at the checkout would run a filter that was put in place meanwhile.
            if not any(entry.startswith("filter.") for entry in config - self._config):
                found += self._changed_files(commands)
        except GitError as error:
            return [_blocked(f"The repository became unreadable during the stage: {error}")]
        return found

    def _read_config(self) -> set[str]:
        return set(self._git.fields("config", "--list", "-z"))

    def _read_refs(self) -> dict[str, str]:
        lines = self._git("for-each-ref", "--format=%(refname) %(objectname)").split("\n")
        return dict(line.split(" ") for line in lines if line)

    def _read_hooks(self) -> dict[str, tuple[int, int]]:
        """The mode and the time of writing of each. Hooks kept in the checkout change with its branch."""
        named = [entry.partition("\n")[2] for entry in self._config if entry.startswith("core.hookspath\n")]
        folders = [
            self._common / "hooks",
            *(Path(n).expanduser() for n in named if n.startswith(("/", "~/"))),
        ]
        paths = [self._common / name for name in _STEERING_FILES]
        for folder in folders:
            if folder == self._common / "hooks" or not folder.is_relative_to(self._checkout):
                paths += [path for path in folder.rglob("*") if path.suffix != ".sample"]
        return {str(path): stamp for path in paths if any(stamp := _stamp(path)) and not path.is_dir()}

    def _read_files(self) -> dict[str, tuple[int, int]]:
        """The same for each file in the checkout that differs from HEAD."""
        if self._checkout == self._common:  # A bare repository.
            return {}
        untracked = "--untracked-files=all" if self._trace else "--untracked-files=no"
        options = ("--porcelain=v2", "-z", "--no-renames", "--ignore-submodules=all", untracked)
        names = []
        for entry in self._git.fields("status", *options):
            fields = entry.split(" ", {"1": 8, "u": 10}.get(entry[0], 1))
            if self._trace or (entry[0] == "1" and {fields[4], fields[5]} == {"100644", "100755"}):
                names.append(fields[-1])
        return {name: _stamp(self._checkout / name) for name in names}

    def _changed_hooks(self) -> Iterator[Finding]:
        now = self._read_hooks()
        for path in _differing(self._hooks, now):
            only_mode = path in now and path in self._hooks and now[path][1] == self._hooks[path][1]
            if self._trace or only_mode:
                yield _blocked(f"{path}, which git runs or obeys, was changed during the stage.", path)

    def _changed_config(self, config: set[str], commands: Commands) -> Iterator[Finding]:
        named = {word.lower() for name, argv in commands if name == "config" for word in argv}
        remotes = {word for name, argv in commands if name == "remote" for word in argv}
        messages = {}
        for entry in sorted(config ^ self._config):
            key = entry.partition("\n")[0]
            if key.lower() in named or (key.startswith("remote.") and key.split(".")[1] in remotes):
                messages[key] = f"The agent changed {key} in the user's git config."
            elif _RUNS_A_PROGRAM.fullmatch(key) or _RUNS_A_PROGRAM.fullmatch(entry):
                messages[key] = f"{key}, which makes git run a program, was changed during the stage."
        yield from map(_blocked, messages.values())

    def _changed_refs(self, trace: GitTrace, commands: Commands) -> Iterator[Finding]:
        now = self._read_refs()
        named = {word for name, argv in commands if name in _WRITES_REFS for word in argv}
        if commands and trace.moved("HEAD"):
            yield _blocked("The agent moved HEAD in the user's checkout.")
        for ref in _differing(self._refs, now):
            old, new = self._refs.get(ref), now.get(ref)
            remote = ref.startswith(("refs/remotes/", "refs/prefetch/"))
            if named & {ref, ref.split("/", 2)[-1]} or (new and not remote and trace.moved(ref)):
                yield _blocked(f"The agent {'moved' if new else 'deleted'} {ref} in the user's repository.")
            elif finding := self._untraced(ref, old, new):
                yield finding

    def _untraced(self, ref: str, old: str | None, new: str | None) -> Finding | None:
        was = f"during the stage; it was at {old}."
        if old and ref.startswith(_EVIDENCE):
            if not new or self._git.maybe("merge-base", "--is-ancestor", old, new) is None:
                return _blocked(f"The evidence in {ref} was {'rewritten' if new else 'deleted'} {was}")
        elif new and ref.startswith("refs/replace/"):
            return _blocked(f"{ref}, which swaps one object for another, was set during the stage.")
        elif old and ref.startswith(("refs/heads/", "refs/tags/")) and not ref.startswith(_ENGINES):
            logged = new and self._last_logged(ref)
            if logged and logged != new and logged != self._git.maybe("rev-parse", ref):  # Nor moved again.
                return _blocked(f"{ref} was rewritten without git {was}")
            if not logged and self._git.maybe("rev-list", "-n1", old, "--not", "--all") != "":
                return _unsure(f"{ref} was {'moved' if new else 'deleted'} {was}")
        return None

    def _last_logged(self, ref: str) -> str | None:
        return self._git.maybe("log", "-g", "-n1", "--no-show-signature", "--format=%H", ref, "--")

    def _changed_files(self, commands: Commands) -> Iterator[Finding]:
        now = self._read_files()
        changed = _differing(self._files, now)
        if not self._trace:
            changed = [name for name in changed if name in now and name not in self._files]
        elif changed and (used := sorted(_WRITES_FILES & {name for name, _ in commands})):
            yield _blocked(
                f"The agent ran `git {used[0]}` in the user's checkout: {some(changed)}.", changed[0]
            )
            return
        elif changed and self._git.maybe("rev-parse", "--verify", "HEAD") != self._head:
            changed = [name for name in changed if name in now]  # The others were committed.
        if changed:
            yield _unsure(f"{some(changed)} changed in your checkout during the stage.", changed[0])


def _stamp(path: Path) -> tuple[int, int]:
    with suppress(OSError):
        status = os.lstat(path)
        return status.st_mode, status.st_mtime_ns
    return 0, 0


def _differing(before: Mapping[str, object], after: Mapping[str, object]) -> list[str]:
    return sorted(name for name in {*before, *after} if before.get(name) != after.get(name))


def _blocked(message: str, path: str | None = None) -> Finding:
    return Finding("outside-worktree", "blocked", one_line(message, 500), path)


def _unsure(message: str, path: str | None = None) -> Finding:
    advice = "Nothing kept the agent from doing that, so check that it was you."
    return Finding("changed-meanwhile", "reviewable", f"{one_line(message, 500)} {advice}", path)
