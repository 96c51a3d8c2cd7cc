import click

from git_agent.audit import view
from git_agent.cli import completion, output, summary
from git_agent.cli.progress import step_line
from git_agent.engine import artifacts, home, runs
from git_agent.engine.run import Run
from git_agent.evidence.events import Step


@click.command("show")
@click.argument("name", metavar="[RUN|STEP]", required=False, shell_complete=completion.run_ids)
@output.json_option
def command(name: str | None, as_json: bool) -> None:
    """Show a run, or a step with its prompt, reply, diff and usage.

    \b
    git agent show
    git agent show 7VQ4 --json
    """
    here = home.locate()
    if name and not runs.matching(here.repo, name.removeprefix("agent/")):
        run, seq = runs.find_step(here, name)
        step = run.state.events[seq]
        assert isinstance(step, Step)
        _show_step(run, step, as_json)
        return
    run = runs.load(here, name)
    for step in [] if as_json else run.state.now.accepted():
        output.line(*step_line(step))
    summary.show(run, as_json)


def _show_step(run: Run, step: Step, as_json: bool) -> None:
    texts = {name: run.private.text(getattr(step, name)) for name in ("prompt", "reply")}
    # A discarded attempt's files are private, so another clone may lack them.
    patch = run.repo.diff(step.before, step.tree) if run.repo.objects.find(step.tree) is not None else b""
    kept = list(map(artifacts.short, step.artifacts))
    nodes = {name: key for name in ("prompt", "reply", "transcript") if (key := getattr(step, name))}
    if as_json:
        more = {"offences": list(map(view.finding_json, step.offences)), "artifacts": kept, "nodes": nodes}
        output.json(
            {**view.step_json(step), "run": run.id, **texts, "diff": patch.decode(errors="replace"), **more}
        )
        return
    output.line(*step_line(step))
    absent = "Not in this clone: prompts and replies are pushed only when asked."
    has_transcript = step.transcript and texts["prompt"]
    texts = {name: text or absent * (name in nodes) for name, text in texts.items() if step.seat} | {
        "refused": "\n".join(offence.message for offence in step.offences),
        "usage": f"{step.seconds:.1f} s; cost: {view.cost(step.usage)}" if step.seat else "",
        "artifacts": " ".join(kept),
        "transcript": f"git agent cas get {artifacts.short(step.transcript)}" if has_transcript else "",
    }
    for title, text in {"report": str(run.fields(step).get("report", "")) * (not step.seat), **texts}.items():
        if text:
            output.line(output.style(f"\n{title.capitalize()}", bold=True), f"\n{text}")
    if patch:
        output.line(output.style("\nDiff", bold=True))
        output.patch(patch)
