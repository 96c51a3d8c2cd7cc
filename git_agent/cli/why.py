import click

from git_agent.cli import output
from git_agent.engine import home, runs
from git_agent.evidence.events import Started
from git_agent.state.position import Position
from git_agent.text import some
from git_agent.workflow.model import START, Role


@click.command("why")
@output.run_argument
@output.json_option
def command(name: str | None, as_json: bool) -> None:
    """Show why a run has its workflow, and who takes each role.

    \b
    git agent why 7VQ4
    """
    run = runs.load(home.locate(), name)
    explain(run.start, run.state.now, as_json)


def explain(start: Started, position: Position | None, as_json: bool) -> None:
    """Without a position, the run is only planned."""
    now, workflow = position or Position(start), start.workflow
    roles = {name: workflow.roles[name] for name in workflow.reached(START) if name in workflow.roles}
    touched = list(dict.fromkeys(path for step in now.steps for path in step.sensitive))
    reasons = start.selection.splitlines()
    reasons += [f"It has touched a sensitive path: {some(touched)}."] if touched else []
    gates = {name: [g for g in ("plan", "write") if now.is_gated(g, name)] for name in roles}
    if as_json:
        seats = {
            name: {"provider": seat.provider, "model": seat.model or None} for name, seat in now.cast.items()
        }
        output.json(
            {
                "id": start.run if position else None,
                "workflow": start.workflow.name,
                "reasons": reasons,
                "risky": now.risky,
                "sensitive": touched,
                "base": start.base,
                "roles": {
                    name: {**seats.get(name, {"provider": None, "model": None}), "gates": gates[name]}
                    for name in roles
                },
            }
        )
        return
    output.line(output.style("Workflow ", bold=True), start.workflow.name, "-", start.workflow.description)
    for number, reason in enumerate(reasons):
        output.line(output.style(("" if number else "Why").ljust(9), bold=True), reason)
    width = max(map(len, roles), default=0)
    for number, (name, role) in enumerate(roles.items()):
        seat = now.cast.get(name)
        who = (
            ":".join(filter(None, [seat.provider, seat.model]))
            if seat
            else "the engine"
            if role.check
            else "nobody"
        )
        notes = [*_duties(role, risky=now.risky), *(f"{gate} gate" for gate in gates[name])]
        label = output.style(("" if number else "Roles").ljust(9), bold=True)
        output.line(label, name.ljust(width), who.ljust(12), output.style("; ".join(notes), dim=True))


def _duties(role: Role, *, risky: bool) -> list[str]:
    if role.check:
        return [f"runs the {role.check} check"]
    scope = "writes source and adds tests" if role.writes is None else f"writes {some(role.writes, 3)}"
    duty = f"reviews {role.reviews}" if role.reviews else "read-only" if role.read_only else scope
    return [duty, *["if the work turns out risky"] * (role.security and not risky)]
