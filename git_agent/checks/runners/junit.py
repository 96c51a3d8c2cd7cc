"""Any other runner, through the JUnit XML files that the command is said to write."""

import glob
import re
from functools import cache
from pathlib import Path
from typing import Any

lazy from junitparser import JUnitXml, JUnitXmlError

from git_agent.checks.results import Outcome
from git_agent.checks.runners.protocol import Launch, Result, Run, content
from git_agent.config import Command


def _files(launch: Launch, command: Command) -> list[Path]:
    folder = launch.cwd
    names = glob.glob(command.junit, root_dir=folder, recursive=True) if command.junit else []  # noqa: PTH207
    # A link in the tree must not lead us to delete or read anything outside it.
    inside = [folder / name for name in sorted(names) if launch.relative(str((folder / name).parent))]
    return [path for path in inside if not path.is_dir()]


def clear(launch: Launch, command: Command) -> None:
    """A report that was committed, or left by an earlier run, is no evidence."""
    for path in _files(launch, command):
        path.unlink()


def read(launch: Launch, command: Command, known: list[Run]) -> list[Run]:
    """The reports' tests, unless they only repeat those of a runner that was watched directly."""
    runs = [_read(launch, path) for path in _files(launch, command)]
    watched = sum(len(run.results) for run in known)
    names = {title for run in known for result in run.results for title in result.titles[-1:]}

    def repeats(run: Run) -> bool:
        return any(result.name in names for result in run.results) or len(run.results) == watched

    return [run for run in runs if not known or (run.results and not repeats(run))]


def _read(launch: Launch, path: Path) -> Run:
    @cache
    def source(classname: str) -> str:
        """JVM reports name a class, whose file lies under the module that holds the report.

        Python's name a module, with or without a class.
        """
        stem = classname.partition("$")[0].replace(".", "/")
        modules = [parent for parent in path.parents if parent.is_relative_to(launch.root)]
        languages = {"java": "java", "kotlin": "kt", "scala": "scala", "groovy": "groovy"}
        files = [f"{m}/src/test/{name}/{stem}.{end}" for m in modules for name, end in languages.items()]
        files += [f"{launch.cwd}/{module}.py" for module in (stem, stem.rpartition("/")[0])]
        return next(
            (file for file in files if re.fullmatch(r"[\w/]{1,200}", stem) and Path(file).is_file()), ""
        )

    data = b"" if path.is_symlink() else content(path)
    try:
        suites: Any = JUnitXml.fromstring(data)
        run = Run("junit", complete=True)
        for suite in suites:
            cases = list(suite)
            run.complete &= len(cases) >= int(suite._elem.get("tests") or 0)
            for case in cases:
                file = case._elem.get("file")
                group = case.classname or suite.name or ""
                run.results.append(_result(case, group, str(launch.cwd / file) if file else source(group)))
    except SyntaxError, JUnitXmlError, ValueError, LookupError, RecursionError:
        return Run("junit")
    return run


def _result(case: Any, group: str, file: str) -> Result:
    title = case.name or ""
    parts = re.fullmatch(r"(\w+)([\[(].*)", title, re.DOTALL)
    name, params = parts.groups() if parts else (title, "")
    result = Result(file, "passed", [group, name], params, name)
    outcomes: dict[str, Outcome] = {"Skipped": "skipped", "Error": "error", "Failure": "failed"}
    for kind, outcome in outcomes.items():
        for detail in (detail for detail in case.result if type(detail).__name__ == kind):
            result.outcome, result.message = outcome, detail.message or detail.text or ""
            line = file and re.search(rf"{re.escape(Path(file).name)}:(\d{{1,9}})", detail.text or "")
            result.line = int(line[1]) if line else 0
    return result
