"""From what the user asks of `eval run` to a design, with all checked that can be before anything runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from git_agent.config import UserSettings
from git_agent.engine import cast
from git_agent.errors import UserError, suggestion
from git_agent.evals import offline, suite
from git_agent.evals.arms import Mode, arms
from git_agent.evals.evaluation import Design
from git_agent.evals.judges import Judge
from git_agent.evals.trials import require_sandbox
from git_agent.providers import registry
from git_agent.store.repo import Repo
from git_agent.workflow import load
from git_agent.workflow.model import Workflow
from git_agent.yamlfile import read_bounded

UNCONFINED = "Run with --unconfined: agents may have read the hidden tests, so these figures prove nothing."


class Asked(NamedTuple):
    file: Path
    providers: Sequence[str]
    workflows: Sequence[str]
    modes: Sequence[Mode]
    tasks: Sequence[str]
    repeats: int
    judge: str | None
    scripts: Sequence[Path]
    unconfined: bool


def design(repo: Repo, asked: Asked, settings: UserSettings) -> Design:
    is_offline = str(asked.file) == offline.NAME and not asked.file.is_file()
    found, mocks = (offline.read(repo), offline.MOCKS) if is_offline else (suite.read(asked.file, repo), {})
    settings = replace(settings, providers=settings.providers | mocks)
    providers = list(dict.fromkeys(asked.providers or mocks or filter(None, [settings.provider])))
    is_scripted = is_offline and mocks.keys() >= {*providers}
    _check(providers, settings, unconfined=asked.unconfined or is_scripted)
    workflows = [
        _workflow(repo, name)
        for name in dict.fromkeys(asked.workflows or [offline.WORKFLOW if is_offline else "fix"])
    ]
    if len(by_name := {workflow.name: workflow for workflow in workflows}) < len(workflows):
        raise UserError(
            "Two of these workflows have the same `name`. Change one, so that the report can tell them apart."
        )
    for id in {*asked.tasks} - (ids := {task.id for task in found.tasks}):
        raise UserError(f"{asked.file} has no task '{id}'. {suggestion(id, ids)}")
    return Design(
        found._replace(tasks=[task for task in found.tasks if not asked.tasks or task.id in asked.tasks]),
        arms(asked.modes, providers, workflows),
        by_name,
        asked.repeats,
        _judges(asked, settings),
        mocks,
        offline.NOTICE if is_offline else UNCONFINED * asked.unconfined,
        unconfined=asked.unconfined or is_scripted,
    )


def _check(providers: list[str], settings: UserSettings, *, unconfined: bool) -> None:
    if not providers or any("=" in choice for choice in providers):
        raise UserError(
            "Name each provider to measure, without a role: `--provider claude --provider codex`."
        )
    require_sandbox(settings, unconfined=unconfined)
    for name in (cast.seat(choice, settings).provider for choice in providers):
        if registry.is_remote(name, settings) and not unconfined:
            raise UserError(
                f"No sandbox holds '{name}', so it could read the hidden tests. See --unconfined."
            )


def _workflow(repo: Repo, name: str) -> Workflow:
    workflow = load.runnable(load.locate(name, repo.top))[0]
    if workflow.input != "task" or all(role.read_only for role in workflow.roles.values()):
        raise UserError(f"Workflow '{workflow.name}' does not turn a prompt into a change. Choose another.")
    return replace(workflow, deliver="merge")


def _judges(asked: Asked, settings: UserSettings) -> list[Judge]:
    found = [Judge(path.name, read_bounded(path)) for path in asked.scripts]
    for judge in (judge for judge in found if not judge.script.startswith(b"#!")):
        raise UserError(f"{judge.name}:1: a judge script must begin with a line such as #!/bin/sh. Add it.")
    if asked.judge:
        cast.seat(asked.judge, settings)
    return [*found, *([Judge(asked.judge)] if asked.judge else [])]
