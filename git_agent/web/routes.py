"""The HTTP API: each route calls one method of the Python API."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from git_agent.api import Client, model
from git_agent.web import streams


@dataclass
class Runs:
    runs: list[model.Summary]


@dataclass
class Report:
    report: str


@dataclass
class Approval:
    hash: str


@dataclass
class Denial:
    hash: str
    why: str = ""


@dataclass
class Merge:
    hash: str
    squash: bool = False
    override: str = ""


@dataclass
class Rollback:
    to: str


@dataclass
class Fork:
    step: str
    providers: list[str] = field(default_factory=list)


@dataclass
class WorkflowEdit:
    text: str
    version: str = ""


def looking(client: Client) -> APIRouter:
    router = APIRouter(tags=["look"])
    methods: dict[str, Callable[..., object]] = {
        "/runs/{run}": client.run,
        "/runs/{run}/detail": client.detail,
        "/runs/{run}/steps/{step}": client.step,
        "/runs/{run}/diff": client.diff,
        "/runs/{run}/file": client.file,
        "/runs/{run}/verify": client.verify,
        "/scorecards": client.scorecards,
        "/evaluations": client.evaluations,
        "/options": client.options,
        "/workflows/{name}": client.workflow,
    }
    for path, method in methods.items():
        router.add_api_route(path, method)

    @router.get("/runs")
    def runs() -> Runs:
        """Every run, the latest first."""
        return Runs(client.runs())

    @router.get("/runs/{run}/report")
    def report(run: str) -> Report:
        """The run in Markdown."""
        return Report(client.report(run))

    @router.get("/costs")
    def costs(latest: Annotated[int, Query(ge=1, le=1000)] = 30) -> list[model.Cost]:
        """What the latest runs spent."""
        return client.costs(latest)

    @router.post("/workflows/{name}/validate")
    def validate_workflow(name: str, edit: WorkflowEdit) -> model.Validation:
        """The mistakes and the graph of a workflow's text. Nothing is saved."""
        return client.validate_workflow(name, edit.text)

    return router


def acting(client: Client) -> APIRouter:
    router = APIRouter(tags=["act"])
    router.add_api_route("/runs/{run}/stop", client.stop, methods=["POST"])
    router.add_api_route("/runs/{run}/cancel", client.cancel, methods=["POST"])

    @router.post("/runs", status_code=201)
    def submit(submission: model.Submission) -> model.Run:
        """Start a run, which goes on in a process of its own."""
        return client.submit(submission)

    @router.post("/runs/{run}/continue")
    def resume(run: str, how: model.Resume | None = None) -> model.Run:
        """Go on with a run that is paused, waiting or blocked."""
        return client.resume(run, how)

    @router.post("/runs/{run}/approve")
    def approve(run: str, approval: Approval) -> model.Run:
        """Pass the gate whose content has this hash. At the end, that merges."""
        return client.approve(run, approval.hash)

    @router.post("/runs/{run}/deny")
    def deny(run: str, denial: Denial) -> model.Run:
        """With a reason, the work goes back. Without one, the run ends."""
        return client.deny(run, denial.hash, denial.why)

    @router.post("/runs/{run}/merge")
    def merge(run: str, how: Merge) -> model.Run:
        """Merge the content that has this hash. A risky change needs `override`."""
        return client.merge(run, how.hash, squash=how.squash, override=how.override)

    @router.post("/runs/{run}/rollback")
    def rollback(run: str, how: Rollback) -> model.Run:
        """Go to just before a step, a role's latest step, or an earlier rollback."""
        return client.rollback(run, how.to)

    @router.post("/runs/{run}/fork", status_code=201)
    def fork(run: str, how: Fork) -> model.Run:
        """Make a new run that is paused just after a step."""
        return client.fork(run, how.step, how.providers)

    @router.put("/workflows/{name}")
    def save_workflow(name: str, edit: WorkflowEdit) -> model.WorkflowText:
        """Save a workflow. `version` is the one that was read, or empty for a new file."""
        return client.save_workflow(name, edit.text, edit.version)

    return router


def live(client: Client, closing: Callable[[], bool]) -> APIRouter:
    router = APIRouter(tags=["live"], default_response_class=streams.EventStream)

    @router.get("/events")
    def all_events() -> StreamingResponse:
        """Server-sent events: `runs`, at first and whenever the list of runs changes."""
        return streams.EventStream(streams.of_list(client, closing))

    @router.get("/runs/{run}/events")
    def run_events(run: str, until_idle: bool = False) -> StreamingResponse:
        """Server-sent events from the run's start: `event`, `output` and `state`, each with a `text`."""
        return streams.EventStream(streams.of_run(client.watch(run), closing, until_idle=until_idle))

    return router
