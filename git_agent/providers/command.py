"""Any program that reads a prompt on stdin and prints its reply."""

from git_agent.config import ProviderSettings
from git_agent.providers import program
from git_agent.providers.protocol import ProviderError, Reply, Request
from git_agent.text import one_line
from git_agent.workspace.sandbox import Access

MOST_NOTES = 1000


class Command:
    def __init__(self, settings: ProviderSettings) -> None:
        self.settings = settings

    def access(self) -> Access:
        return Access()

    def ask(self, request: Request) -> Reply:
        argv, model = self.settings.argv, request.model or self.settings.model
        lines: list[str] = []
        size = 0

        def collect(line: str) -> None:
            nonlocal size
            size += len(line.encode(errors="replace"))
            program.limit_reply(size)
            lines.append(line)
            if line.strip() and len(lines) <= MOST_NOTES:
                request.progress(one_line(line[:1000]))

        finished = program.run(request, argv, {**self.settings.env, "GIT_AGENT_MODEL": model}, collect)
        text = "".join(lines)
        if finished.code:
            said = program.last_words(finished.output) or program.last_words(text)
            raise ProviderError(f"{argv[0]} exited with status {finished.code}{said}.")
        if not text.strip() and (said := program.last_words(finished.output)):
            raise ProviderError(f"{argv[0]} printed no reply{said}.")
        return Reply(text, model=model, transcript=finished.output)
