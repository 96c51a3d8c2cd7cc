"""The built-in agent's tools. Each one runs in the sandbox, so none reaches further than a command can."""

import os
import re
import time
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from git_agent.providers.protocol import NeedsApprovalError
from git_agent.providers.turn import Record
from git_agent.workspace.process import Finished

MOST_SHOWN = 30_000
LARGEST_FILE = 2 * 1024 * 1024
_KEYS = re.compile(r"\w*(API_?KEY|AUTH_TOKEN)")
_SEARCH = 'git grep -nIE --untracked -e "$1" -- "$2"'


class ReadFile(msgspec.Struct):
    """Read a text file, or some of its lines."""

    path: str
    first_line: int = 1
    lines: int = 1000


class Search(msgspec.Struct):
    """Find the lines that match an extended regular expression, in a file or folder of the project."""

    pattern: str
    path: str = "."


class Run(msgspec.Struct):
    """Run a shell command in the project. Nothing that it starts outlives it."""

    command: str
    timeout_seconds: float = 600


class EditFile(msgspec.Struct):
    """Replace `old` with `new` in a file. `old` must occur in it exactly once."""

    path: str
    old: str
    new: str


class WriteFile(msgspec.Struct):
    """Create a file, with its folders, or replace all of its content."""

    path: str
    content: str


READING = {"read_file": ReadFile, "search": Search, "run": Run}
WRITING = {"edit_file": EditFile, "write_file": WriteFile}


class ToolError(Exception):
    """The model is told, and can try something else."""


class Tools:
    def __init__(self, record: Record, key: str, deadline: float) -> None:
        self.record, self.request, self.deadline = record, record.request, deadline
        self.kinds: dict[str, Any] = READING if self.request.read_only else READING | WRITING
        keys = [name for name, value in os.environ.items() if _KEYS.fullmatch(name) or (key and key in value)]
        self.env = {**self.request.env, **dict.fromkeys(keys, "")}

    def declared(self) -> list[dict[str, Any]]:
        """In the format of Chat Completions."""
        schemas = msgspec.json.schema_components(self.kinds.values())[1]
        functions = (
            {"name": name, "description": kind.__doc__, "parameters": schemas[kind.__name__]}
            for name, kind in self.kinds.items()
        )
        return [{"type": "function", "function": function} for function in functions]

    def use(self, id: str, name: str, arguments: str) -> str:
        """What the model is told of a call."""
        if name not in self.kinds:
            return f"Error: there is no tool '{name}'. You have: {', '.join(self.kinds)}."
        try:
            call = msgspec.json.decode(
                arguments.encode(errors="replace"), type=self.kinds[name], strict=False
            )
            if not isinstance(call, Run):
                self.record.note(f"{name} {call.pattern if isinstance(call, Search) else call.path}")
            result = self._use(id, call)
        except (ValueError, ToolError) as error:
            return f"Error: {error}"
        left_out, half = len(result) - MOST_SHOWN, MOST_SHOWN // 2
        return (
            result
            if left_out <= 0
            else f"{result[:half]}\n[{left_out} characters left out]\n{result[-half:]}"
        )

    def _use(self, id: str, call: Any) -> str:
        match call:
            case ReadFile(path, first, count):
                span = f"{max(first, 1)},{max(first, 1) + max(count, 1) - 1}p"
                return self._must('sed -n "$1" < "$2"', span, path).output or "(nothing)"
            case Search(pattern, path):
                return self._sh(_SEARCH, [pattern, path]).output or "(no match)"
            case EditFile(path, old, new):
                text = self._whole(path)
                if not old or text.count(old) != 1:
                    raise ToolError(f"`old` occurs {text.count(old)} times in {path}, not once.")
                return self._write(path, text.replace(old, new))
            case WriteFile(path, content):
                return self._write(path, content)
        return self._run(id, call)

    def _run(self, id: str, call: Run) -> str:
        verdict = self.request.permissions.decide(call.command)
        if verdict == "deny":
            raise ToolError("the project's policy forbids this command.")
        if verdict == "ask":
            raise NeedsApprovalError([call.command])
        self.record.ran(id, call.command)
        shell = 'if command -v bash >/dev/null; then exec bash -c "$1"; else exec /bin/sh -c "$1"; fi'
        done = self._sh(shell, [call.command], timeout=call.timeout_seconds)
        return f"{done.output}\n[{'timed out' if done.timed_out else f'exit status {done.code}'}]"

    def _whole(self, path: str) -> str:
        lines: list[str] = []
        self._must(f'head -c {LARGEST_FILE} < "$1"', path, on_line=lines.append)
        text = "".join(lines)
        if "\ufffd" in text or len(text.encode()) >= LARGEST_FILE:
            raise ToolError(f"{path} is too large or not UTF-8 text. Change it with a command.")
        return text

    def _write(self, path: str, content: str) -> str:
        if not self.request.permissions.may_write(self.request.cwd / path):
            raise ToolError(f"{path} is outside what your role may change.")
        self._must(
            'mkdir -p -- "$2" && cat > "$1"', path, str((self.request.cwd / path).parent), stdin=content
        )
        return f"Wrote {path}."

    def _must(self, script: str, *words: str, **streams: Any) -> Finished:
        done = self._sh(script, words, **streams)
        if done.code or done.timed_out:
            raise ToolError(done.output.strip() or "it timed out.")
        return done

    def _sh(
        self,
        script: str,
        words: Sequence[str],
        timeout: float = 60,
        stdin: str = "",
        on_line: Callable[[str], None] | None = None,
    ) -> Finished:
        return self.request.sandbox.run(
            ["/bin/sh", "-c", script, "sh", *words],
            cwd=self.request.cwd,
            timeout=min(timeout, self.deadline - time.monotonic()),
            env=self.env,
            stdin=stdin,
            on_line=on_line,
        )
