"""The service: the API under /api/, the dashboard's files, and the guard before both."""

import socket
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from git_agent.api import Client, RefusedError, StaleError, UserError
from git_agent.api.reader import NotFoundError
from git_agent.text import printable
from git_agent.web import routes
from git_agent.web.guard import Guard, Tokens

STATIC = Path(__file__).with_name("static")


@dataclass
class Error:
    error: str
    stale: bool = False
    """The content is no longer the one whose hash was sent."""


@dataclass
class Session:
    token: str


def create(client: Client, tokens: Tokens, closing: Callable[[], bool]) -> FastAPI:
    # FastAPI's own documentation pages load scripts from a CDN.
    app = FastAPI(
        title="git agent",
        version=version("git-agent"),
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    api = APIRouter(
        prefix="/api",
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses={"4XX": {"model": Error, "description": "400 bad input, 404 not found, 409 refused"}},
    )
    for router in (routes.looking(client), routes.acting(client), routes.live(client, closing)):
        api.include_router(router)

    @api.post("/session", tags=["session"])
    def session() -> Session:
        """Trade the printed token for a private one. The service prints a new link."""
        return Session(tokens.trade())

    @app.get("/", include_in_schema=False)
    def page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    app.include_router(api)
    app.mount("/static", StaticFiles(directory=STATIC))
    for kind in (UserError, OSError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _explain)
    return app


def _explain(_: Request, error: Exception) -> JSONResponse:
    status = 409 if isinstance(error, RefusedError) else 404 if isinstance(error, NotFoundError) else 400
    message, headers = str(error), None
    if isinstance(error, RequestValidationError):
        message = " ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}." for e in error.errors())
    elif isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    return JSONResponse(
        {"error": printable(message), "stale": isinstance(error, StaleError)}, status, headers
    )


def serve(client: Client, port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` gets the link, at the start and each time that one is used up."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UserError(
            f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
        ) from error
    # asyncio sets this only on its own sockets. Without it, each answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port = listener.getsockname()[1]

    def link(token: str) -> None:
        announce(f"http://127.0.0.1:{port}/#token={token}")

    tokens = Tokens(link)
    app = Guard(create(client, tokens, lambda: server.should_exit), port, tokens)
    config = uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", proxy_headers=False)
    server: uvicorn.Server = uvicorn.Server(config)
    link(tokens.printed)
    server.run([listener])
