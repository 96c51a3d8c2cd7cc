import click

from git_agent.audit import view
from git_agent.cli import acting, completion, output
from git_agent.cli.progress import Terminal
from git_agent.config import user_settings
from git_agent.engine import home, runs
from git_agent.engine.ask import ask
from git_agent.evidence.events import Step


@click.command("ask")
@click.argument("name", metavar="STEP")
@click.argument("question")
@click.option(
    "--provider",
    default="",
    metavar="NAME[:MODEL]",
    shell_complete=completion.providers,
    help="Ask another than the step's provider.",
)
@output.json_option
def command(name: str, question: str, provider: str, as_json: bool) -> None:
    """Ask an agent about a step. Nothing is changed or recorded.

    \b
    git agent ask 95ST8 "Why does this round down?"
    """
    run, seq = runs.find_step(home.locate(), name)
    step = run.state.events[seq]
    assert isinstance(step, Step)
    with Terminal() as progress:
        text, seat, usage = ask(run, step, acting.text_from(question), provider, user_settings(), progress)
    if as_json:
        about = {"run": run.id, "step": step.id, "provider": seat.provider}
        output.json({**about, "answer": text, "usage": view.usage_json(usage)})
    else:
        output.line(text)
