"""A question about a step, put to an agent in a throwaway checkout. Nothing is recorded."""

from contextlib import closing, suppress
from typing import NamedTuple

from git_agent.config import UserSettings
from git_agent.engine import cast, context
from git_agent.engine.progress import Progress
from git_agent.engine.run import Run
from git_agent.errors import UserError
from git_agent.evidence.events import Seat, Step
from git_agent.evidence.usage import Usage
from git_agent.judge.wording import fenced
from git_agent.providers import registry
from git_agent.providers.permissions import Permissions
from git_agent.providers.protocol import ProviderError, Request
from git_agent.secrets import mask
from git_agent.workflow import reply, template
from git_agent.workflow.model import Role
from git_agent.workspace.checkout import Checkout
from git_agent.workspace.sandbox import Access, Sandbox
from git_agent.workspace.scratch import scratch_folder


class Answer(NamedTuple):
    text: str
    seat: Seat
    usage: Usage


def ask(
    run: Run, step: Step, question: str, choice: str, settings: UserSettings, progress: Progress
) -> Answer:
    """The conversation is a new one, because the step's own would keep the question for later visits."""
    if not question.strip():
        raise UserError('The question is empty. Ask one, as in `git agent ask STEP "Why this approach?"`.')
    seat = (
        cast.seat(choice, settings) if choice else step.seat or next(iter(run.state.now.cast.values()), None)
    )
    if seat is None:
        raise UserError("No agent took part in that run. Name one with --provider.")
    provider = registry.find(seat.provider, settings)
    # The step's record names the model that answered, which need not be a name that can be asked for.
    chosen = run.state.now.cast.get(step.role, seat)
    model = chosen.model if not choice and chosen.provider == seat.provider else seat.model
    with scratch_folder() as folder, closing((repo := run.repo.writing_to(folder / "objects")).objects):
        # A discarded attempt's files are private, so another clone may lack them.
        tree = step.tree if repo.objects.find(step.tree) is not None else step.before
        checkout = Checkout(repo, folder / "tree", folder / "state")
        checkout.reset(tree)
        checkout.lend(repo.commit(tree, [run.start.base], "As the step left it"))
        access = Access((checkout.path, checkout.git_dir), (repo.common, repo.top, folder / "objects"))
        confinement = registry.confinement(seat.provider, settings)
        sandbox = Sandbox(confinement, folder / "scratch", access | provider.access())
        tripwire = sandbox.tripwire(run.repo)
        env = {"GIT_AGENT_RUN": run.id, "GIT_AGENT_ROLE": step.role, "GIT_AGENT_ATTEMPT": "1"}
        env |= {"GIT_AGENT_VISIT": str(step.visit or 1), **(tripwire.env if tripwire else {})}
        timeout = run.start.workflow.roles.get(step.role, Role()).timeout
        prompt = _prompt(run, step, tree, question)
        rules = Permissions(run.start.policy.shell)
        request = Request(prompt, checkout.path, sandbox, env, True, timeout, progress.note, model, "", rules)
        progress.begin(f"asking {seat.provider}")
        try:
            said = provider.ask(request)
        except ProviderError as error:
            raise UserError(mask(str(error))) from error
        finally:
            progress.finish(None)
            for finding in tripwire.findings() if tripwire else ():
                progress.notice(finding.message)
    text = said.text.strip()
    with suppress(reply.InvalidReplyError):
        text = (text.startswith("---") and reply.split(text)[1]) or text
    return Answer(mask(text), seat, said.usage)


def _prompt(run: Run, step: Step, tree: str, question: str) -> str:
    def quoted(text: str) -> str:
        return fenced(context.bounded(text, context.MAX_HANDOFFS)) if text else ""

    return context.document(
        {
            "A question about finished work": (
                f"A person asks about a step that '{step.role}' took. The current folder holds the files as "
                "it left them. Change nothing. Answer in plain Markdown, without frontmatter, and say so "
                "where the record below does not tell."
            ),
            "What it was told": quoted(run.private.text(step.prompt) or run.start.task),
            "What it replied": quoted(run.reply_of(step) or template.readable(run.fields(step))),
            "What it changed": context.patch(run.repo, step.before, tree, "HEAD"),
            "Why it was discarded": "\n".join(offence.message for offence in step.offences),
            "The question": question,
        }
    )
