"""A two-way ACP connection to a program in the sandbox, through a pair of named pipes."""

import asyncio
import logging
import os
import tempfile
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any, Protocol

from acp.connection import Connection, StreamEvent

from git_agent.providers import program
from git_agent.providers.protocol import Request
from git_agent.workspace.process import Finished

# The protocol goes through the pipes, and what the program logs takes the place of its stdout.
_REDIRECT = 'pipes=$1; shift; exec "$@" 2>&1 <"$pipes/in" >"$pipes/out"'
_GRACE = 3

logging.getLogger("acp").addHandler(logging.NullHandler())


class Client(Protocol):
    name: str
    request: Request
    watch: program.Watch

    def logged(self, line: str) -> None:
        """Takes each line of the program's stderr."""

    def observe(self, event: StreamEvent) -> None:
        """Takes every message, in order."""

    def answer(self, method: str, params: Any, is_notification: bool) -> Awaitable[Any]: ...

    def talk(self, agent: Connection) -> Awaitable[None]: ...


def connect(client: Client, argv: Sequence[str], env: Mapping[str, str]) -> Finished:
    """Run the program until the client has finished talking, or the program ends."""
    temp = client.request.sandbox.temp
    with tempfile.TemporaryDirectory(dir=temp, ignore_cleanup_errors=True) as pipes, ExitStack() as files:

        def pipe(name: str) -> list[IO[bytes]]:
            os.mkfifo(Path(pipes, name), 0o600)
            return [files.enter_context(open(Path(pipes, name), m, 0, opener=_at_once)) for m in ("rb", "wb")]

        # We hold the program's ends too, so that neither pipe seems closed before it has started.
        (its_in, to_agent), (from_agent, its_out) = pipe("in"), pipe("out")
        with ThreadPoolExecutor(1) as pool, client.watch:
            talking = pool.submit(asyncio.run, _converse(client, from_agent, to_agent))
            try:
                wrapped = ["/bin/sh", "-c", _REDIRECT, "git-agent", pipes, *argv]
                finished = program.run(client.request, wrapped, env, client.logged, client.name)
            finally:
                its_in.close()
                its_out.close()
        talking.result()
    return finished


def _at_once(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK)


async def _converse(client: Client, from_agent: IO[bytes], to_agent: IO[bytes]) -> None:
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
    protocol: Callable[[], asyncio.Protocol] = lambda: asyncio.StreamReaderProtocol(reader)  # noqa: E731
    incoming, _ = await loop.connect_read_pipe(protocol, from_agent)
    outgoing, flow = await loop.connect_write_pipe(asyncio.streams.FlowControlMixin, to_agent)
    writer = asyncio.StreamWriter(outgoing, flow, None, loop)
    agent = Connection(client.answer, writer, reader, observers=[client.observe])
    try:
        with suppress(ConnectionError):  # The caller sees that the program ended without an answer.
            await client.talk(agent)
    finally:
        # At the end of its input it sends its last updates, saves the conversation and exits.
        outgoing.close()
        deadline = loop.time() + _GRACE
        while not reader.at_eof() and loop.time() < deadline:
            await asyncio.sleep(0.01)
        if not reader.at_eof():
            client.watch.stop()
        with suppress(ConnectionError):
            await agent.close()
        incoming.close()
