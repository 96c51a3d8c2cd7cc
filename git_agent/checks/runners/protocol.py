"""What a runner's module is given, and what it gives back."""

import os
import re
import shlex
import shutil
import sys
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from git_agent.checks.results import Case, Outcome, Selection
from git_agent.text import one_line, printable

REPORTERS = Path(__file__).with_name("reporters")
MOST_BYTES = 128 * 2**20


class Result(Struct):
    """One test, as its runner saw it."""

    file: str
    """Absolute, or empty when unknown."""
    outcome: Outcome
    titles: list[str] = []
    """The groups around the test, then the test. Empty for a whole file."""
    params: str = ""
    name: str = ""
    message: str = ""
    line: int = 0
    home: str = ""
    """The file or package that the id starts with, when that is not `file`."""
    templated: bool = False
    """The last title was made by filling in `name`."""

    def __post_init__(self) -> None:
        # These long paths are most of a large suite's memory.
        self.file, self.home = sys.intern(self.file), sys.intern(self.home)


@dataclass
class Run:
    """One start of a runner."""

    runner: str
    results: list[Result] = field(default_factory=list)
    complete: bool = False
    code: int = 0
    """Its exit status. The command was told 0, so that the `b` of `a && b` runs despite old failures."""


@dataclass
class Launch:
    """A command about to run. Runners add to its `script` and `env`."""

    root: Path
    cwd: Path
    folder: Path
    """Private to this launch, and writable by the command."""
    script: str
    env: dict[str, str]
    only: Selection | None

    def variable(self, name: str) -> str:
        return self.env.get(name, os.environ.get(name, ""))

    def prepend(self, name: str, value: str, separator: str = os.pathsep) -> None:
        self.env[name] = separator.join(filter(None, [value, self.variable(name)]))

    def shim(self, programs: list[str], script: str, **values: str) -> None:
        """Put a shell script on PATH in place of those programs that exist; `$program` is the real one."""
        folder = self.folder / f"bin-{programs[0]}"
        folder.mkdir()
        for program in programs:
            if shutil.which(program, path=self.variable("PATH")):
                settings = {"shims": f"{folder}:", "program": program, **values}
                header = "".join(f"{name}={shlex.quote(value)}\n" for name, value in settings.items())
                leave = 'case $PATH in *"$shims"*) PATH=${PATH%%"$shims"*}${PATH#*"$shims"} ;; esac\n'
                (folder / program).write_text(f"#!/bin/sh\n{header}{leave}{script}")
                (folder / program).chmod(0o755)
        if any(folder.iterdir()):
            self.prepend("PATH", str(folder))

    def written(self, suffix: str) -> list[Path]:
        """The files that reporters have left, oldest first."""
        return sorted(self.folder.glob(f"results/*{suffix}"), key=lambda path: path.lstat().st_mtime_ns)

    def relative(self, path: str) -> str:
        """The path from the top of the tree; empty when it lies outside."""
        real = Path(os.path.realpath(path)) if path and "\0" not in path else None
        return real.relative_to(self.root).as_posix() if real and real.is_relative_to(self.root) else ""

    def cases(self, runs: list[Run]) -> list[Case]:
        """The results under ids that are unique and the same in any checkout."""
        relative = cache(self.relative)
        temp = "|".join(re.escape(str(path)) for path in (self.folder.parent, self.folder.parent.resolve()))
        temp_path = re.compile(rf"(?:{temp})(?:/pytest-of-[^/]+/pytest-\d+|/[\w.-]+)?")

        def portable(text: str) -> str:
            text = text.replace(f"file://{self.root}/", "").replace(f"{self.root}/", "")
            text = temp_path.sub("<tmp>", text.replace(str(self.root), "."))
            return re.sub(r" at 0x[0-9a-f]{6,}", "", text)

        cases = []
        seen = Counter[str]()
        for result in (result for run in runs for result in run.results):
            parts = [relative(result.home or result.file), *result.titles]
            function = printable(portable("::".join(filter(None, parts))))
            id_ = wanted = function + printable(portable(result.params))
            if result.templated:
                function = printable("::".join([*parts[:-1], result.name]))
            while seen[id_]:
                seen[wanted] += 1
                id_ = f"{wanted} #{seen[wanted]}"
            seen[id_] = 1
            message = one_line(portable(re.sub(r"\x1b\[[\d;]*m", "", result.message)), 400)
            cases.append(
                Case(id_, function, relative(result.file), result.name, result.outcome, message, result.line)
            )
        return cases


class Runner(Protocol):
    def prepare(self, launch: Launch) -> None:
        """Arrange for the runner to report, should the command start it."""

    def read(self, launch: Launch) -> list[Run]:
        """What it reported."""


def content(path: Path) -> bytes:
    """A file that the tests could have written: empty unless it is a plain file of sensible size."""
    return path.read_bytes() if path.is_file() and path.stat().st_size <= MOST_BYTES else b""


def text_of(path: Path) -> str:
    return content(path).decode(errors="replace")
