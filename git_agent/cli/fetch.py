from pathlib import Path

import click

from git_agent.audit.fetch import fetch
from git_agent.audit.remote import Remote
from git_agent.audit.scratch import scratch
from git_agent.audit.trust import trusted
from git_agent.cli import completion, output
from git_agent.config import SIGNERS_FILE
from git_agent.engine import home, runs
from git_agent.evidence.journal import DIVERGED
from git_agent.text import count, some


@click.command("fetch")
@click.argument("name", metavar="[REMOTE]", required=False, shell_complete=completion.remotes)
@click.option(
    "--signers", type=click.Path(path_type=Path), metavar="FILE", help="Trust the keys in this file."
)
@click.option(
    "--transcripts", is_flag=True, help="Also take prompts, replies, test output and discarded work."
)
@click.option(
    "--theirs", multiple=True, metavar="RUN", help="Where this run diverged, go on from the remote's."
)
@output.json_option
def command(
    name: str | None, signers: Path | None, transcripts: bool, theirs: tuple[str, ...], as_json: bool
) -> int:
    """Take runs and their notes from a remote, once they verify.

    \b
    git agent fetch
    git agent fetch upstream --transcripts
    """
    here = home.locate()
    remote, trust = Remote(here.repo, name), trusted(here.repo, signers)
    prefer = [runs.resolve(here, one) for one in theirs]
    with scratch(here.repo) as view:
        result = fetch(remote, view, trust, transcripts=transcripts, prefer=prefer)
    if as_json:
        output.json(
            {"remote": remote.name, **vars(result), "problems": [p._asdict() for p in result.problems]}
        )
        return int(bool(result.problems))
    output.line(f"Took {count(len(result.fetched), 'run')} from {remote.name}.")
    if result.unknown_signers:
        output.line(f"There is no {SIGNERS_FILE}, so nobody vouches for {some(result.unknown_signers)}.")
    for run in result.diverged:
        output.line(
            f"Run {run} went on in two ways. The other journal is kept under {DIVERGED}.",
            f"`git agent fetch --theirs {run}` goes on from the remote's.",
        )
    for problem in result.problems:
        output.line(output.word("failed"), problem.message, output.style(f"[{problem.rule}]", dim=True))
    return int(bool(result.problems))
