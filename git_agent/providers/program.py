"""Running a back end's program for one turn."""

from collections.abc import Callable, Mapping, Sequence

from git_agent.providers.protocol import MAX_REPLY, ProviderError, Request
from git_agent.text import one_line
from git_agent.workspace.process import Finished


def run(
    request: Request, argv: Sequence[str], env: Mapping[str, str], on_line: Callable[[str], None]
) -> Finished:
    """Run it in the sandbox with the prompt on stdin. The caller judges the exit status."""
    try:
        finished = request.sandbox.run(
            argv,
            cwd=request.cwd,
            timeout=request.timeout,
            env={**env, **request.env},
            stdin=request.prompt,
            on_line=on_line,
        )
    except OSError as error:
        raise ProviderError(
            f"{argv[0]} could not be started: {error}. Check the provider's `argv`."
        ) from error
    return in_time(argv[0], finished, request)


def in_time(name: str, finished: Finished, request: Request) -> Finished:
    if finished.timed_out:
        raise ProviderError(
            f"{name} timed out after {request.timeout:g} s{last_words(finished.output)}. "
            "If it needs longer, raise the role's `timeout`."
        )
    return finished


def last_words(output: str) -> str:
    """The end of its output, where a program says why it failed, as the end of a sentence."""
    said = one_line(output.strip()[-1000:], 1000).rstrip(".")
    return f": {said}" if said else ""


def limit_reply(size: int) -> None:
    if size > MAX_REPLY:
        raise ProviderError(
            f"The agent's reply is larger than {MAX_REPLY // 1024**2} MiB. "
            "It should put long output in a file, or on stderr, and reply with a summary."
        )
