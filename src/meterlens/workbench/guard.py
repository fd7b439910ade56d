"""Refuses foreign hosts, cross-site writes and oversized bodies before any route sees them."""

from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as Event

from meterlens.core.message import Message
from meterlens.workbench.exchange import Exchange

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
READING = ("GET", "HEAD")
MEGABYTE = 2**20
# Only data files are large. A work list of 100,000 rows fits in this.
OTHER_BODY_LIMIT = 32 * MEGABYTE
SIGN_IN_LIMIT = MEGABYTE

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class TooLargeError(HTTPException):
    """An `HTTPException`, because FastAPI turns any other error in a body into status 400."""

    def __init__(self, limit: int) -> None:
        super().__init__(413)
        self.problem = Message("workbench.problem.too_large", megabytes=limit // MEGABYTE)


class Guard:
    def __init__(self, app: ASGIApp, hosts: Collection[str], upload_limit: int) -> None:
        self.app = app
        self.hosts = {*LOOPBACK_NAMES, *(host.lower() for host in hosts)}
        self.upload_limit = upload_limit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        limits = {"/api/files": self.upload_limit, "/api/session": SIGN_IN_LIMIT}
        limit = limits.get(scope["path"], min(OTHER_BODY_LIMIT, self.upload_limit))
        received = 0

        async def receive_within_limit() -> Event:
            nonlocal received
            event = await receive()
            received += len(event.get("body", b""))
            if received > limit:
                raise TooLargeError(limit)
            return event

        async def send_with_headers(event: Event) -> None:
            if event["type"] == "http.response.start":
                headers = MutableHeaders(scope=event)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(event)

        answer = self.app
        if objection := self._objection(scope, limit):
            answer = Exchange(Request(scope)).refusal(*objection)
        return await answer(scope, receive_within_limit, send_with_headers)

    def _objection(self, scope: Scope, limit: int) -> tuple[int, Message] | None:
        headers = Headers(scope=scope)
        # The address on which the connection arrived is ours, whatever we listen on.
        arrived_on = (scope.get("server") or [None])[0]
        host = _host_name(headers.get("host", ""))
        if not host or host not in {*self.hosts, arrived_on}:
            return 400, Message("workbench.problem.foreign_host")
        if scope["method"] not in READING and _is_cross_site(headers):
            return 403, Message("workbench.problem.cross_site")
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > limit:
            return 413, TooLargeError(limit).problem
        return None


def _host_name(header: str) -> str | None:
    try:
        parts = urlsplit(f"//{header}")
    except ValueError:
        return None
    return parts.hostname if parts.netloc == header and "@" not in header else None


def _is_cross_site(headers: Headers) -> bool:
    """Browsers say where a request comes from. A script says nothing, and is let through."""
    if headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        return True
    source = headers.get("origin") or headers.get("referer")
    return source is not None and source.lower().split("/")[2:3] != [headers["host"].lower()]
