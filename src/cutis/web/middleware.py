"""What every request passes first: who sent it, whether there is room, and how large it is."""

import asyncio
from dataclasses import dataclass
from functools import partial

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cutis.web.access import Access, bears, is_own_origin

MEGABYTE = 1 << 20
WORKSPACE = "/api/workspace"
OPEN_PATHS = ("/", "/health")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Limits:
    upload_mb: int = 64
    table_mb: int = 16
    queue: int = 32
    """Requests that may be arriving, waiting or being scored at once."""
    upload_seconds: float = 120


class Gate:
    """Checks each request's sender, and reads its body once it has a place in the queue."""

    def __init__(self, app: ASGIApp, access: Access, limits: Limits, token: str) -> None:
        """`token` is the one that the workspace's routes need, even where the others need none."""
        self.app, self.access, self.limits, self.token = app, access, limits, token
        self.admitted = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request, send = Request(scope, receive), partial(_with_headers, send)
        try:
            self._check_sender(request)
            if request.method in ("POST", "PUT"):
                await self._queue(request, send)
            else:
                await self.app(scope, receive, send)
        except HTTPException as refusal:
            answer = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            await answer(scope, receive, send)
        except ClientDisconnect:
            pass

    def _check_sender(self, request: Request) -> None:
        host, path = request.headers.get("host", ""), request.scope["path"]
        if not self.access.knows_host(host):
            raise HTTPException(400, "unknown Host. Start cutis serve with --allow-host NAME.")
        if not is_own_origin(request.headers.get("origin"), host):
            raise HTTPException(403, "pages of other sites may not use this server.")
        # The page's own files hold no data, and are what asks a person for the token.
        if request.method == "GET" and (path in OPEN_PATHS or path.startswith("/static/")):
            return
        given = request.headers.get("authorization", "")
        # Anywhere in the path, as the app may be mounted under a prefix.
        is_stored = self.token and WORKSPACE in path
        if not (bears(given, self.token) if is_stored else self.access.accepts(given)):
            advice = 'send the token that cutis serve printed, as "Authorization: Bearer TOKEN".'
            raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})

    async def _queue(self, request: Request, send: Send) -> None:
        path = request.scope["path"]
        is_table = request.method == "POST" and path.startswith(
            ("/api/tables/", "/api/lesion", WORKSPACE)
        )
        megabytes = self.limits.table_mb if is_table else self.limits.upload_mb
        _check_size(int(request.headers.get("content-length", 0)), megabytes)
        if self.admitted >= self.limits.queue:
            full = f"the queue of {self.limits.queue} is full. Try again in a moment."
            raise HTTPException(429, full, {"Retry-After": "1"})
        self.admitted += 1
        try:
            unread = [{"type": "http.request", "body": await self._body(request, megabytes)}]

            async def receive() -> Message:
                return unread.pop() if unread else await request.receive()

            await self.app(request.scope, receive, send)
        finally:
            self.admitted -= 1

    async def _body(self, request: Request, megabytes: int) -> bytes:
        """Read the body into memory, counting as it arrives: a chunked one declares no length."""
        body, seconds = bytearray(), self.limits.upload_seconds
        try:
            async with asyncio.timeout(seconds):
                async for chunk in request.stream():
                    body += chunk
                    _check_size(len(body), megabytes)
        except TimeoutError:
            raise HTTPException(408, f"the upload took over {seconds:g} seconds.") from None
        return bytes(body)


def _check_size(size: int, megabytes: int) -> None:
    if size > megabytes * MEGABYTE:
        raise HTTPException(413, f"the upload is over the limit of {megabytes} MB.")


async def _with_headers(send: Send, message: Message) -> None:
    if message["type"] == "http.response.start":
        MutableHeaders(scope=message).update(HEADERS)
    await send(message)
