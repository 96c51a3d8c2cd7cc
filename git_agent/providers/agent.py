"""For other packages: a provider from one or two functions. See docs/providers.md."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from git_agent.config import ProviderSettings
from git_agent.evidence.usage import Usage
from git_agent.providers import program
from git_agent.providers.protocol import Provider, ProviderError, Reply, Request, SessionLostError
from git_agent.workspace.sandbox import Access

__all__ = ["Access", "ProviderError", "Reply", "Request", "SessionLostError", "Usage", "create_agent"]

Answer = Callable[[Request], Reply | str]


def create_agent(
    *, run: Answer, resume: Answer | None = None, access: Access | None = None
) -> Callable[[ProviderSettings], Provider]:
    """What an entry point in the group `git_agent.providers` names.

    `run` begins a conversation. `resume` goes on with `request.session`, which an earlier reply named;
    without it `run` gets the whole context each time. `access` is what programs need beyond the worktree.
    """
    return lambda settings: _Agent(settings, run, resume, access or Access())


@dataclass
class _Agent:
    settings: ProviderSettings
    run: Answer
    resume: Answer | None
    needs: Access

    def access(self) -> Access:
        return self.needs

    def ask(self, request: Request) -> Reply:
        answer = self.resume if request.session else self.run
        if answer is None:
            raise SessionLostError(f"{self.settings.kind} resumes no conversations.")
        model = request.model or self.settings.model
        try:
            given = answer(replace(request, model=model, env={**self.settings.env, **request.env}))
        except ProviderError:
            raise
        except Exception as error:
            raise ProviderError(
                f"The plug-in '{self.settings.kind}' failed: {error!r}. Report that to its authors."
            ) from error
        reply = Reply(given) if isinstance(given, str) else given
        if not isinstance(reply, Reply):
            raise ProviderError(f"The plug-in '{self.settings.kind}' returned neither text nor a Reply.")
        program.limit_reply(len(reply.text.encode(errors="replace")))
        return replace(reply, model=reply.model or model, session=reply.session if self.resume else "")
