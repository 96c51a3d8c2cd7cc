import click

from git_agent.cli import completion, output, summary
from git_agent.cli.progress import Terminal
from git_agent.config import user_settings
from git_agent.engine import home
from git_agent.engine.check import checked
lazy from git_agent.audit.report import markdown
lazy from git_agent.audit.sarif import sarif


@click.command("check")
@click.argument("span", metavar="[BASE..HEAD]", required=False, shell_complete=completion.spans)
@click.option("--test", metavar="COMMAND", help="Run the tests with this, not with the base's command.")
@click.option("--sign", is_flag=True, help="Record the result as signed evidence.")
@click.option("--sarif", "as_sarif", is_flag=True, help="Print the findings as SARIF.")
@click.option("--markdown", "as_markdown", is_flag=True, help="Print a report for a pull request.")
@output.json_option
def command(
    span: str | None, test: str | None, sign: bool, as_sarif: bool, as_markdown: bool, as_json: bool
) -> int:
    """Judge any change by running its tests. Needs no agent or set-up.

    By default it takes this branch, with uncommitted changes, against the branch that it came from.

    \b
    git agent check
    git agent check main..feature --sarif
    git agent check HEAD~3..HEAD --test "npm run test:unit"
    """
    if as_sarif + as_markdown + as_json > 1:
        raise click.UsageError("Choose one of --json, --sarif and --markdown.")
    repo = home.locate().checkout()
    with Terminal() as progress, checked(repo, span, user_settings(), progress, sign=sign, test=test) as run:
        if as_sarif:
            output.json(sarif(run))
        elif as_markdown:
            output.line(markdown(run))
        else:
            output.aside(
                f"Judged {run.start.base[:12]}..{run.state.now.head[:12]}" + f", recorded as {run.id}" * sign
            )
            summary.show(run, as_json)
            if not (span or run.state.has_changes):
                output.aside("To judge commits, name a range, as in `git agent check HEAD^..HEAD`.")
        return summary.exit_status(run)
