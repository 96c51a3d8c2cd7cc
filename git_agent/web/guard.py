"""Who may use the service. Agents can reach loopback, so being on this machine proves nothing."""

import secrets
from collections.abc import Callable

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY = 8 * 1024 * 1024
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}


class Tokens:
    """The token in the printed link, and those that browsers have traded one for."""

    def __init__(self, announce: Callable[[str], None]) -> None:
        self._announce = announce
        self._traded: list[str] = []
        self.printed = secrets.token_urlsafe(32)

    def accept(self, token: str) -> bool:
        return any(secrets.compare_digest(token.encode(), t.encode()) for t in (self.printed, *self._traded))

    def trade(self) -> str:
        """A link that was opened stays in histories and process lists, so its token ends here."""
        self._traded.append(token := secrets.token_urlsafe(32))
        self.printed = secrets.token_urlsafe(32)
        self._announce(self.printed)
        return token


class Guard:
    def __init__(self, app: ASGIApp, port: int, tokens: Tokens) -> None:
        self._app, self._tokens = app, tokens
        self._hosts = [host + f":{port}" * (port != 80) for host in ("127.0.0.1", "localhost")]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._app
        if refusal := self._refusal(scope["path"], Headers(scope=scope)):
            status, reason = refusal
            answer = JSONResponse(
                {"error": reason}, status, {"www-authenticate": "Bearer"} if status == 401 else {}
            )
        await answer(scope, receive, with_headers)

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        host = headers.get("host", "")
        if host not in self._hosts:
            return 403, f"This service answers only as {self._hosts[0]}. Use that address."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "Pages from other origins may not use this service."
        if path == "/" or path.startswith("/static/"):
            return None
        # No cookie: a browser would send it to every port of this host, an agent's server too.
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not self._tokens.accept(token):
            return (
                401,
                "Send the token that `git agent serve` printed last, as `Authorization: Bearer TOKEN`.",
            )
        if int(headers.get("content-length", 0)) > MAX_BODY:
            return 413, "The request is over the limit of 8 MiB. Shorten it."
        return None
