import time

import click
import msgspec

from git_agent.cli import output
from git_agent.cli.progress import step_line
from git_agent.engine import home, runs
from git_agent.engine.run import Run, is_driven
from git_agent.evidence import events
from git_agent.judge import wording
from git_agent.text import one_line


@click.command("log")
@output.run_argument
@click.option("-f", "--follow", is_flag=True, help="Keep printing while the run goes on.")
@output.json_option
def command(name: str | None, follow: bool, as_json: bool) -> None:
    """List every event of a run, with discarded and rolled-back work."""
    here = home.locate()
    id, printed, going = runs.resolve(here, name), 0, True
    while going:
        going = follow and is_driven(here.repo, id)
        run = Run(here.repo, id)
        standing = _standing(run)
        for node in [] if as_json else run.nodes[printed:]:
            when = output.style(time.strftime("%m-%d %H:%M:%S", time.localtime(node.time / 1000)), dim=True)
            output.line(when, *_describe(node.event), "" if node.seq in standing else "(rolled back)")
            for offence in node.event.offences if isinstance(node.event, events.Step) else ():
                output.line(" " * 28, one_line(offence.message))
        printed = len(run.nodes)
        here.repo.objects.close()
        time.sleep(0.3 * going)
    if as_json:
        rows = [
            {"seq": n.seq, "time": n.time, "in_force": n.seq in standing, **msgspec.to_builtins(n.event)}
            for n in run.nodes
        ]
        output.json({"id": id, "events": rows})


def _standing(run: Run) -> set[int]:
    return {
        *run.state.in_force(),
        *(node.seq for node in run.nodes if isinstance(node.event, events.RolledBack)),
    }


def _describe(event: events.Event) -> list[str]:
    if isinstance(event, events.Step):
        return step_line(event)
    id = event.id if isinstance(event, events.RolledBack) else ""
    return [output.style(id.ljust(13), dim=True), one_line(_text(event))]


def _text(event: events.Event) -> str:
    match event:
        case events.Started():
            return f"started '{event.workflow.name}' from {event.base[:12]}: {event.task}"
        case events.Checked():
            results = "; ".join(wording.totals(suite.head) for suite in event.suites) or "nothing to run"
            return f"{event.check} check on tree {event.tree[:12]}: {results}"
        case events.Waiting():
            return f"waits ({event.kind}): {event.reason}"
        case events.Resumed():
            return f"continued by {event.by}: {event.hint} {' '.join(f'--allow {a}' for a in event.allow)}".rstrip(
                ": "
            )
        case events.Approved():
            return (
                f"{event.kind} {event.hash[:12]} approved by {event.by}"
                + f", overriding: {event.override}" * bool(event.override)
            )
        case events.Denied():
            return f"{event.kind} {event.hash[:12]} denied by {event.by}: {event.why}".rstrip(": ")
        case events.Merged():
            return f"merged into {event.target.removeprefix('refs/heads/')} as {event.commit[:12]}"
        case events.RolledBack():
            return f"rolled back by {event.by}" + (
                f", with the revert {event.revert[:12]}" if event.revert else ""
            )
    return "cancelled"
