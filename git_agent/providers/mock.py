"""An agent that plays a YAML script. It keeps no state, so a run can go on in another process."""

import shutil
from pathlib import Path
from typing import Annotated

from msgspec import Meta, field

from git_agent.config import ProviderSettings, Settings, config_home
from git_agent.errors import UserError
from git_agent.providers import program
from git_agent.providers.protocol import ProviderError, Reply, Request
from git_agent.workspace.sandbox import Access
from git_agent.yamlfile import Document


class Step(Settings, frozen=True):
    """One turn. Its parts happen in the order write, delete, run, then fail or output."""

    role: str
    output: str = ""
    attempt: Annotated[int, Meta(ge=1)] = 1
    """Above 1, it takes over from this attempt on in the visit of the role's previous step."""
    write: dict[str, str] = field(default_factory=dict)
    delete: list[str] = field(default_factory=list)
    run: str = ""
    fail: str = ""


class Script(Settings, frozen=True):
    steps: list[Step]


class Mock:
    def __init__(self, settings: ProviderSettings) -> None:
        self.model = settings.model
        self.path = config_home() / Path(settings.script).expanduser()
        self.visits: dict[str, list[list[Step]]] = {}
        for step in Document.read(self.path).convert(Script).steps:
            visits = self.visits.setdefault(step.role, [])
            if step.attempt == 1:
                visits.append([step])
            elif visits and visits[-1][-1].attempt < step.attempt:
                visits[-1].append(step)
            else:
                raise UserError(
                    f"{self.path}: attempt {step.attempt} of '{step.role}' follows no earlier attempt. "
                    "Begin each visit with a step that has no `attempt`, and list its attempts in order."
                )

    def access(self) -> Access:
        return Access()

    def ask(self, request: Request) -> Reply:
        step = self._step(request)
        try:
            _edit(step, request.cwd.resolve())
        except (OSError, ValueError) as error:
            raise ProviderError(f"{self.path}: an edit failed: {error}. Correct the script.") from error
        printed = ""
        if step.run:
            request.progress(f"$ {step.run}")
            # As with a real agent, a command that fails does not end the turn.
            argv = ["/bin/sh", "-c", step.run]
            finished = request.sandbox.run(argv, cwd=request.cwd, timeout=request.timeout, env=request.env)
            printed = program.in_time("The mock's command", finished, request).output
        if step.fail:
            raise ProviderError(step.fail)
        commands = [step.run] if step.run else []
        return Reply(step.output, model=request.model or self.model, commands=commands, transcript=printed)

    def _step(self, request: Request) -> Step:
        role = request.env["GIT_AGENT_ROLE"]
        visit, attempt = int(request.env["GIT_AGENT_VISIT"]), int(request.env["GIT_AGENT_ATTEMPT"])
        attempt += request.outages  # Or a step that fails would be played for ever.
        visits = self.visits.get(role, [])
        if visit > len(visits):
            raise ProviderError(f"{self.path} has no step for visit {visit} of '{role}'. Add one.")
        return [step for step in visits[visit - 1] if step.attempt <= attempt][-1]


def _edit(step: Step, top: Path) -> None:
    # These edits are made outside the sandbox, so they confine themselves.
    def inside(path: Path) -> Path:
        if not path.is_relative_to(top):
            raise ValueError(f"{path} is outside the worktree")
        return path

    for name, content in step.write.items():
        path = inside((top / name).resolve())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode())
    for name in step.delete:
        path = top / name
        if path.is_dir() and not path.is_symlink():
            inside(path.resolve().parent)
            shutil.rmtree(path)
        else:
            inside(path.parent.resolve())
            path.unlink(missing_ok=True)
