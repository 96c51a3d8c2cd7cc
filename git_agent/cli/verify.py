from pathlib import Path

import click

from git_agent.audit.trust import trusted
from git_agent.audit.verify import verify_run
from git_agent.cli import output
from git_agent.engine import home, runs


@click.command("verify")
@output.run_argument
@click.option(
    "--signers", type=click.Path(path_type=Path), metavar="FILE", help="Trust the keys in this file."
)
@output.json_option
def command(name: str | None, signers: Path | None, as_json: bool) -> int:
    """Check a run's signed evidence against the commits that it names."""
    here = home.locate()
    id = runs.resolve(here, name)
    problems = verify_run(here.repo, id, trusted(here.repo, signers))
    if as_json:
        output.json({"ok": not problems, "problems": [problem._asdict() for problem in problems]})
        return int(bool(problems))
    for problem in problems:
        output.line(output.word("failed"), problem.message, output.style(f"[{problem.rule}]", dim=True))
    if not problems:
        output.line(
            output.word("ok"), f"The signature, chain, steps, approvals and commits of run {id} hold."
        )
    return int(bool(problems))
