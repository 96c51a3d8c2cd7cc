"""Makes unittest write each result to the journal, whichever runner drives its suites."""

from __future__ import annotations

import re
import sys
import unittest
from collections.abc import Iterator
from os.path import realpath
from pathlib import Path
from typing import Any

from git_agent_journal import Journal, failure, source_of  # type: ignore[import-not-found]

start_program: Any = unittest.TestProgram.__init__
run_suite: Any = unittest.TestSuite.run
load_name: Any = unittest.TestLoader.loadTestsFromName


def module_file(name: str) -> str:
    """Also for a module that could not be imported."""
    loaded = getattr(sys.modules.get(name), "__file__", None)
    stem = name.replace(".", "/")
    files = (Path(top, stem + end) for top in sys.path for end in (".py", "/__init__.py"))
    file = loaded or next((file for file in files if file.is_file()), "")
    return realpath(file) if file else ""


def describe(test: Any) -> dict[str, Any]:
    kind = type(test)
    method = getattr(test, "_testMethodName", "")
    if kind.__module__ == "unittest.loader":  # It stands for a module that failed or was skipped.
        home = module_file(method)
        return {"home": home, "file": home, "titles": [] if home else [method], "name": ""}
    if hasattr(test, "_dt_test"):
        home = realpath(test._dt_test.filename or "")
        return {"home": home, "file": home, "titles": [test.id()], "name": test.id().rpartition(".")[2]}
    home = module_file(kind.__module__)
    file = source_of(getattr(kind, method, None), home)
    return {"home": home, "file": file, "titles": [kind.__name__, method], "name": method}


def leaves(suite: Any) -> Iterator[Any]:
    for test in suite:
        yield from leaves(test) if isinstance(test, unittest.BaseTestSuite) else [test]


def narrow(suite: Any, only: Any) -> None:
    def wanted(test: Any) -> bool:
        if isinstance(test, unittest.BaseTestSuite):
            narrow(test, only)
            return True
        found = describe(test)
        return bool(only.wants(found) or (not found["name"] and found["home"] in only.files))

    suite._tests = [test for test in suite if wanted(test)]


class Recorder:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.waiting: dict[int, Any] = {}
        self.results: dict[int, dict[str, Any]] = {}
        self.running = self.finished = False

    def run(self, suite: Any, result: Any, *args: Any) -> Any:
        if self.journal.only:
            narrow(suite, self.journal.only)
        self.waiting.update((id(test), test) for test in leaves(suite))
        result.failfast = False
        events = ["addSuccess", "addFailure", "addError", "addSkip", "addSubTest", "stopTest"]
        for event in [*events, "addExpectedFailure", "addUnexpectedSuccess"]:
            self.listen(result, event)
        self.running, self.finished = True, False
        run_suite(suite, result, *args)
        self.running, self.finished = False, not self.waiting
        return result

    def listen(self, result: Any, event: str) -> None:
        original = getattr(result, event)

        def listener(test: Any, *args: Any) -> Any:
            # Before the original, which cuts the traceback short.
            self.heard(event, test, *args)
            return original(test, *args)

        setattr(result, event, listener)

    def heard(self, event: str, test: Any, *args: Any) -> None:
        if event == "stopTest":
            self.finish(test)
        elif event == "addSubTest":
            self.subtest(args[0], "addFailure" if args[1] else "addSuccess", args[1])
        elif hasattr(test, "_subDescription"):
            self.subtest(test, event, *args)
        elif type(test).__name__ == "_ErrorHolder":
            self.fixture(test.description, event, *args)
        else:
            self.note(test, judged(test, event, *args))

    def note(self, test: Any, result: dict[str, Any]) -> None:
        if self.results.get(id(test), {}).get("outcome") not in ("failed", "error"):
            self.results[id(test)] = result

    def finish(self, test: Any) -> None:
        if id(test) in self.results:
            self.journal.add(result=self.results.pop(id(test)))
            self.waiting.pop(id(test), None)

    def subtest(self, subtest: Any, event: str, detail: Any) -> None:
        result = judged(subtest.test_case, event, detail)
        self.journal.add(result={**result, "params": f" {subtest._subDescription()}"})
        self.note(subtest.test_case, result)

    def fixture(self, description: str, event: str, detail: Any) -> None:
        """A class's or module's set-up decides for all its tests; its tear-down is a result of its own."""
        step, _, owner = description.rstrip(")").partition(" (")
        for test in list(self.waiting.values()) if step.startswith("setUp") else []:
            if owner in (type(test).__module__, f"{type(test).__module__}.{type(test).__qualname__}"):
                self.note(test, {**judged(test, event, detail), "outcome": OF_FIXTURE[event]})
                self.finish(test)
        if not step.startswith("setUp"):
            file = module_file(owner) or module_file(owner.rpartition(".")[0])
            result = {"file": file, "titles": [description], "name": step, "outcome": OF_FIXTURE[event]}
            self.journal.add(result={**result, "message": repr(detail[1:2])})


OF_FIXTURE = {"addError": "error", "addSkip": "skipped"}
OUTCOMES = {"addSuccess": "passed", "addExpectedFailure": "xfailed", "addUnexpectedSuccess": "failed"}


def judged(test: Any, event: str, detail: Any = None) -> dict[str, Any]:
    result = describe(test)
    if event in OUTCOMES:
        return {**result, "outcome": OUTCOMES[event]}
    if event == "addSkip":
        return {**result, "outcome": "skipped", "message": str(detail)}
    result.update(failure(detail[1], result["file"], result["name"]))
    trace = detail[2]
    while trace and trace.tb_frame.f_code.co_name not in ("setUp", "asyncSetUp", "tearDown"):
        trace = trace.tb_next
    if trace or not result["name"]:
        result["outcome"] = "error"
    if not result["name"]:  # The loader wraps the cause in a traceback of its own.
        line = re.search(rf'"{re.escape(result["file"])}", line (\d+)', str(detail[1]))
        result.update(message=str(detail[1]).strip().rpartition("\n")[2], line=int(line[1]) if line else 0)
    return result


active: list[Recorder] = []


def program(self: Any, *args: Any, **options: Any) -> None:
    """Claims the journal before tests are imported, since an import can end the process."""
    journal = Journal.claim("unittest")
    if not journal:
        start_program(self, *args, **options)
        return
    active.append(Recorder(journal))
    code = 0
    try:
        start_program(self, *args, **options)
    except SystemExit as stop:
        if not active[-1].finished:
            raise
        code = 0 if journal.only and stop.code == 5 else int(stop.code or 0)
        raise SystemExit(0) from None
    finally:
        journal.close(active.pop().finished, code)


def run(self: Any, result: Any, *args: Any, **options: Any) -> Any:
    if active and not active[-1].running:
        return active[-1].run(self, result, *args)
    journal = Journal.claim("unittest")
    if not journal:
        return run_suite(self, result, *args, **options)
    recorder = Recorder(journal)
    try:
        return recorder.run(self, result, *args)
    finally:
        journal.close(recorder.finished, 0)


def load(self: Any, name: str, module: Any = None) -> Any:
    """unittest goes on after a named module's ImportError, but not after its other errors."""
    try:
        return load_name(self, name, module)
    except Exception as error:
        if not active or active[-1].running:
            raise
        return self.suiteClass([unittest.loader._FailedTest(name, error)])  # type: ignore[attr-defined]


unittest.TestProgram.__init__ = program  # type: ignore[method-assign]
unittest.TestSuite.run = run  # type: ignore[method-assign]
unittest.TestLoader.loadTestsFromName = load  # type: ignore[method-assign]
