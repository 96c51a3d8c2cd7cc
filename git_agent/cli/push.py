import click

from git_agent.audit.history import History
from git_agent.audit.push import push
from git_agent.audit.remote import Remote
from git_agent.audit.sources import Sources
from git_agent.cli import completion, output
from git_agent.engine import home, runs
from git_agent.evidence.journal import DIVERGED, RUNS
from git_agent.text import count


@click.command("push")
@click.argument("name", metavar="[REMOTE]", required=False, shell_complete=completion.remotes)
@click.option("--run", "names", multiple=True, metavar="RUN", help="Send only this run.")
@click.option("--for", "commits", multiple=True, metavar="REV", help="Send only the runs behind this branch.")
@click.option(
    "--transcripts", is_flag=True, help="Also send prompts, replies, test output and discarded work."
)
@output.json_option
def command(
    name: str | None, names: tuple[str, ...], commits: tuple[str, ...], transcripts: bool, as_json: bool
) -> None:
    """Send runs and their notes to a remote.

    \b
    git agent push
    git agent push origin --run 7VQ4 --transcripts
    """
    here = home.locate()
    remote = Remote(here.repo, name, pushing=True)
    chosen = {runs.resolve(here, one) for one in names}
    if commits and here.repo.git("for-each-ref", "--count=1", RUNS):
        chosen |= {run for commit in commits for run in _behind(remote, commit)}
    result = push(remote, chosen if names or commits else None, transcripts=transcripts)
    if as_json:
        output.json({"remote": remote.name, **result._asdict()})
        return
    sent = f"Sent {count(len(result.pushed), 'run')} to {remote.name}."
    output.line(sent if result.pushed else f"No evidence to send to {remote.name}.")
    for run in result.diverged:
        output.line(
            f"Run {run} went on differently there. Yours is kept beside it, under {DIVERGED}.",
            f"`git agent fetch --theirs {run}` goes on from theirs.",
        )


def _behind(remote: Remote, revision: str) -> set[str]:
    """The runs behind the commits that the remote's branches lack."""
    repo = remote.repo
    # A tag can name a file, which has no evidence.
    if (
        not repo.resolve(revision)
        and repo.git.maybe("cat-file", "-e", "--end-of-options", revision) is not None
    ):
        return set()
    head = repo.require(revision)
    tips = {id for ref, id in remote.refs.items() if ref.startswith("refs/heads/")}
    history = History(repo, head, *tips, f"--remotes={remote.name}", most=1000)
    return {run for found in history.leads(Sources(repo)).values() for run in found}
