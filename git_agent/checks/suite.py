"""Running a project's own test command and reading what each test did."""

import shutil
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from git_agent.checks.results import Report, Selection
from git_agent.checks.runners import cargo, go, journal, junit, node, python
from git_agent.checks.runners.protocol import Launch, Runner
from git_agent.config import Command
from git_agent.workspace.sandbox import Sandbox

# A command can hide any runner behind a script, so every one is watched for.
RUNNERS: tuple[Runner, ...] = (journal, python, node, go, cargo)


def run_tests(
    sandbox: Sandbox,
    root: Path,
    command: Command,
    *,
    env: Mapping[str, str],
    timeout: float,
    only: Selection | None = None,
) -> Report:
    """Run the command in `root`, a disposable checkout. `only` narrows it where the runner allows."""
    if not (root / command.dir).is_dir():
        return Report(127, f"The test command's folder, {command.dir}, is not in this tree.")
    deadline = time.monotonic() + timeout
    if only and (only.files or only.cases):
        report = _run(sandbox, root, command, env, timeout, only)
        # Finding nothing may be the selection's fault, so the whole command has the last word.
        if report.cases or not report.complete:
            return report
    return _run(sandbox, root, command, env, max(deadline - time.monotonic(), 1), None)


def _run(
    sandbox: Sandbox,
    root: Path,
    command: Command,
    env: Mapping[str, str],
    timeout: float,
    only: Selection | None,
) -> Report:
    folder = Path(tempfile.mkdtemp(prefix="tests-", dir=sandbox.temp))
    try:
        launch = Launch(root.resolve(), root.resolve() / command.dir, folder, command.run, dict(env), only)
        for runner in RUNNERS:
            runner.prepare(launch)
        junit.clear(launch, command)
        done = sandbox.run(["/bin/sh", "-c", launch.script], cwd=launch.cwd, timeout=timeout, env=launch.env)
        runs = [run for runner in RUNNERS for run in runner.read(launch)]
        runs += junit.read(launch, command, runs)
        return Report(
            exit_code=done.code or next((run.code for run in runs if run.code), 0),
            output=go.readable(done.output) if any(run.runner == "go" for run in runs) else done.output,
            runner="+".join(sorted({run.runner for run in runs})),
            cases=launch.cases(runs),
            complete=bool(runs) and all(run.complete for run in runs) and not done.timed_out,
            timed_out=done.timed_out,
        )
    finally:
        shutil.rmtree(folder, ignore_errors=True)
