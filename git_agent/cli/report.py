from pathlib import Path

import click

from git_agent.audit.report import markdown
from git_agent.cli import output
from git_agent.engine import home, runs


@click.command("report")
@output.run_argument
@click.option(
    "-o",
    "--output",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write final_report.md and diff.patch there.",
)
@output.json_option
def command(name: str | None, folder: Path | None, as_json: bool) -> None:
    """Describe a run in Markdown, for a pull request.

    \b
    git agent report > pull-request.md
    git agent report 7VQ4 --output out
    """
    run = runs.load(home.locate(), name)
    text = markdown(run)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "final_report.md").write_text(text, encoding="utf-8")
        (folder / "diff.patch").write_bytes(
            run.repo.diff(run.start.base_tree, run.state.now.tree, "-p", "--binary")
        )
        output.aside(f"Wrote final_report.md and diff.patch in {folder}.")
    if as_json:
        output.json({"id": run.id, "verdict": run.state.verdict, "report": text})
    elif not folder:
        output.line(text)
