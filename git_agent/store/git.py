"""Starting git so that neither the user's environment nor an agent's files change what it does."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from git_agent.errors import UserError

# Variables that say how to reach a remote, who the user is, or where git and its config live.
_KEPT = (
    "GIT_AUTHOR_",
    "GIT_COMMITTER_",
    "GIT_CONFIG_",
    "GIT_SSH",
    "GIT_SSL_",
    "GIT_EXEC_PATH",
    "GIT_ASKPASS",
)
_FORCED_ENV = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
}
_FORCED_CONFIG = (
    f"core.hooksPath={os.devnull}",
    # Newer git also takes hooks from its config. These are the events that our commands set off.
    *(f"hook.{event}.enabled=false" for event in ("post-index-change", "reference-transaction")),
    *(f"hook.{event}.enabled=false" for event in ("post-checkout", "post-merge", "pre-push")),
    "core.fsmonitor=false",
    "core.fsync=loose-object,reference",
    "core.filesRefLockTimeout=5000",
    "core.packedRefsTimeout=5000",
    "reftable.lockTimeout=5000",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "i18n.logOutputEncoding=UTF-8",
    "i18n.commitEncoding=UTF-8",
)


class GitError(UserError):
    """Git failed; the message is its own."""


def ambient_env() -> dict[str, str]:
    """The environment without the variables that would point git at another repository."""
    return {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(_KEPT)}


def config_entry(key: str, value: str) -> str:
    """One setting, as it is written in a config file."""

    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    section, *subsection, name = key.split(".")
    header = f"{section} {quoted('.'.join(subsection))}" if subsection else section
    return f"[{header}]\n\t{name} = {quoted(value)}\n"


def _search_path() -> str:
    # A relative entry would find `git` or `git-lfs` among an agent's files.
    return os.pathsep.join(folder for folder in os.get_exec_path() if folder.startswith("/"))


@dataclass(frozen=True)
class Git:
    """Git, with the folder, options and variables that a series of calls shares."""

    cwd: Path
    options: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)

    def using(self, *config: str, **env: str) -> Git:
        pairs = tuple(word for setting in config for word in ("-c", setting))
        return replace(self, options=self.options + pairs, env={**self.env, **env})

    def start(self, args: Sequence[str]) -> subprocess.Popen[bytes]:
        forced = [word for setting in _FORCED_CONFIG for word in ("-c", setting)]
        try:
            # In its own session, git finishes a ref update or checkout even if we are killed.
            return subprocess.Popen(
                ["git", *forced, *self.options, *args],
                cwd=self.cwd,
                env={**ambient_env(), **_FORCED_ENV, "PATH": _search_path(), **self.env},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except FileNotFoundError as error:
            raise UserError(f"Cannot start git: {error.filename} was not found.") from error

    def attempt(self, *args: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        with self.start(args) as process:
            out, err = process.communicate(stdin)
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def raw(self, *args: str, stdin: bytes = b"") -> bytes:
        done = self.attempt(*args, stdin=stdin)
        if done.returncode:
            raise GitError(f"git {args[0]} failed: {os.fsdecode(done.stderr or done.stdout).strip()}")
        return done.stdout

    def __call__(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.raw(*args, stdin=stdin)).removesuffix("\n")

    def fields(self, *args: str, stdin: bytes = b"") -> list[str]:
        """The NUL-terminated fields that a command prints under `-z`."""
        return os.fsdecode(self.raw(*args, stdin=stdin)).split("\0")[:-1]

    def maybe(self, *args: str) -> str | None:
        """The output, or None where failing is the command's way to say no."""
        done = self.attempt(*args)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")
