import time

import click
import msgspec

from git_agent.audit import words
from git_agent.cli import completion, output
from git_agent.cli.progress import step_line
from git_agent.engine import home, runs
from git_agent.engine.run import Run, is_driven
from git_agent.errors import UserError
from git_agent.evidence import events
from git_agent.text import one_line
lazy from git_agent.audit.origins import Origins
lazy from git_agent.audit.scratch import scratch
lazy from git_agent.audit.trust import trusted


@click.command("log")
@click.argument("name", metavar="[RUN|COMMIT]", required=False, shell_complete=completion.run_ids)
@click.option("-f", "--follow", is_flag=True, help="Keep printing while the run goes on.")
@output.json_option
def command(name: str | None, follow: bool, as_json: bool) -> None:
    """List every event of a run, with discarded and rolled-back work.

    Given a commit, it lists the run that made it, also after a rebase or a squash.

    \b
    git agent log --follow
    git agent log HEAD
    """
    here = home.locate()
    *earlier, id = _runs(here, name)
    for other in [] if as_json else earlier:
        output.aside(f"The commit also holds run {other}.")
    printed, going = 0, True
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
        output.json({"id": id, "events": rows, **({"also": earlier} if earlier else {})})


def _runs(here: home.Home, name: str | None) -> list[str]:
    is_run = name is None or runs.matching(here.repo, name.removeprefix("agent/"))
    if is_run or not (commit := here.checkout().resolve(name or "")):
        return [runs.resolve(here, name)]

    with scratch(here.repo) as view:
        origins = Origins(view, trusted(here.repo, None))
        if found := [piece.state.start.run for piece in origins.pieces(commit)]:
            return list(dict.fromkeys(found))
        if doubtful := origins.unverified(commit):
            output.aside(f"The commit points to run {doubtful}, which does not verify here.")
            return [doubtful]
    raise UserError(f"No run here made {commit[:12]}. If another clone has one, run `git agent fetch`.")


def _standing(run: Run) -> set[int]:
    return {
        *run.state.in_force(),
        *(node.seq for node in run.nodes if isinstance(node.event, events.RolledBack)),
    }


def _describe(event: events.Event) -> list[str]:
    if isinstance(event, events.Step):
        return step_line(event)
    id = event.id if isinstance(event, events.RolledBack) else ""
    return [output.style(id.ljust(13), dim=True), one_line(": ".join(filter(None, words.describe(event))))]
