"""What the pytest and unittest reporters share. It runs in the project's Python, 3.7 or later."""

from __future__ import annotations

import inspect
import json
import os
import re
import traceback
from functools import lru_cache

# Bound now, because tests replace such functions with mocks.
from json import dumps
from os import getpid, write
from pathlib import Path
from typing import Any

VARIABLE = "GIT_AGENT_RESULTS"
realpath = lru_cache(maxsize=None)(os.path.realpath)
relpath = lru_cache(maxsize=None)(os.path.relpath)


class Only:
    """The tests to run."""

    def __init__(self, given: dict[str, Any]) -> None:
        self.given = given
        self.files, self.whole, self.functions = (set(given[key]) for key in ("files", "whole", "functions"))

    def wants(self, test: dict[str, Any]) -> bool:
        function = "::".join([relpath(test["home"] or "/", self.given["root"]), *test["titles"]])
        named = f"{test['file']}::{test.get('name')}"
        return bool({test["file"], test["home"]} & self.whole or {function, named} & self.functions)


class Journal:
    @classmethod
    def claim(cls, runner: str) -> Journal | None:
        """The journal, unless this runner was started by another one's tests."""
        folder = os.environ.pop(VARIABLE, None)
        return cls(runner, folder) if folder else None

    def __init__(self, runner: str, folder: str) -> None:
        self.folder = folder
        self.pid = getpid()
        self.file = os.open(f"{folder}/{os.urandom(8).hex()}.jsonl", os.O_WRONLY | os.O_CREAT, 0o600)
        only = Path(folder, "only.json")
        self.only = Only(json.loads(only.read_text())) if only.exists() else None
        self.add(runner=runner)

    def add(self, **entry: Any) -> None:
        if getpid() == self.pid:
            write(self.file, dumps(entry, ensure_ascii=False).encode(errors="replace") + b"\n")

    def close(self, complete: bool, code: int) -> None:
        self.add(complete=complete, code=code)
        os.close(self.file)
        os.environ[VARIABLE] = self.folder


def source_of(function: Any, home: str) -> str:
    """The file that defines a test: `home`, unless it is inherited or imported from elsewhere."""
    code = getattr(inspect.unwrap(function), "__code__", None) if inspect.isroutine(function) else None
    if code and code.co_name.startswith("test") and "site-packages" not in code.co_filename:
        return str(realpath(code.co_filename))
    return home


def failure(error: BaseException, file: str, name: str = "") -> dict[str, Any]:
    """The outcome, message and line for an exception raised by the test `name` in `file`."""
    frames = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    own = [(code, line) for code, line in frames if realpath(code.co_filename) == file]
    lines = [line for code, line in own if code.co_name == name] or [line for _, line in own]
    message = "".join(traceback.format_exception_only(type(error), error))[:2000]
    raised_by_test = bool(own) and own[-1] == frames[-1]
    missing = (
        isinstance(error, ImportError)
        or (isinstance(error, NameError) and raised_by_test)
        or (isinstance(error, AttributeError) and re.search(r": <?module '.* (no|the) attribute", message))
    )
    return {"outcome": "error" if missing else "failed", "message": message, "line": [0, *lines][-1] or 0}
