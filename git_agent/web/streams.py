"""Server-sent events. Git is the only record, so a stream polls it."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable

from starlette.responses import StreamingResponse

from git_agent.api import Client, UserError
from git_agent.api.watch import Watch


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


def _event(kind: str, text: str) -> str:
    return f"event: {kind}\ndata: {json.dumps({'text': text})}\n\n"


async def of_run(watch: Watch, closing: Callable[[], bool], *, until_idle: bool) -> AsyncIterator[str]:
    try:
        while not closing():
            # A comment, where there is nothing to say, finds out whether the reader has gone.
            yield "".join(_event(u.kind, u.text) for u in await asyncio.to_thread(watch.poll)) or ":\n\n"
            if until_idle and not watch.is_driven:
                return
            await asyncio.sleep(0.25 if watch.is_driven else 0.5)
    except UserError as error:
        yield _event("error", str(error))


async def of_list(client: Client, closing: Callable[[], bool]) -> AsyncIterator[str]:
    seen = None
    try:
        while not closing():
            runs = await asyncio.to_thread(client.runs)
            yield ":\n\n" if runs == seen else _event("runs", str(len(runs)))
            seen = runs
            await asyncio.sleep(1)
    except UserError as error:
        yield _event("error", str(error))
