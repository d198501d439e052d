"""What every request passes first: its token, its rate and its size. Every reply gets strict headers."""

from collections import Counter
from typing import NamedTuple

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fairlog.errors import FairlogError
from fairlog.server.replies import Refused, error_reply
from fairlog.server.tally import Tally
from fairlog.server.tokens import Tokens

NEED_A_TOKEN = ("/api/", "/metrics")
HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'none'; "
        b"frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cross-origin-opener-policy", b"same-origin"),
]


class Limits(NamedTuple):
    body_bytes: int = 16_000_000
    open_body_bytes: int = 65_536  # on routes that need no token
    per_second: int = 2_000  # requests of one token
    at_once: int = 256  # likewise, streams included


class Guard:
    def __init__(self, app: ASGIApp, tokens: Tokens, limits: Limits) -> None:
        self._app, self._tokens, self._limits = app, tokens, limits
        self._begun, self._open = Tally(1), Counter[str]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        is_private = scope["path"].startswith(NEED_A_TOKEN)

        async def send_strictly(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = (b"cache-control", b"no-store" if is_private else b"no-cache")
                message["headers"] = [*message["headers"], *HEADERS, caching]
            await send(message)

        headers, name = Headers(scope=scope), ""
        try:
            name = self._admit(scope, headers) if is_private else ""
            most = self._limits.body_bytes if is_private else self._limits.open_body_bytes
            body = await _body(headers, receive, most)
        except FairlogError as error:
            await error_reply(error)(scope, receive, send_strictly)
        else:
            unread = [{"type": "http.request", "body": body}]

            async def receive_again() -> Message:
                return unread.pop() if unread else await receive()

            if body is not None:
                await self._app(scope, receive_again, send_strictly)
        finally:
            self._open[name] -= bool(name)

    def _admit(self, scope: Scope, headers: Headers) -> str:
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not (token := self._tokens.find(secret.strip())):
            raise Refused(401, "Authorization: expected `Bearer TOKEN`, with a token that has not been revoked")
        if self._begun.add(token.name) > self._limits.per_second or self._open[token.name] >= self._limits.at_once:
            bound = f"{self._limits.per_second:,} requests a second, and {self._limits.at_once} at once"
            raise Refused(429, f"a token may make {bound}; send jobs in lists")
        self._open[token.name] += 1
        scope["token"], scope["secret"] = token, secret.strip()
        return token.name


async def _body(headers: Headers, receive: Receive, most: int) -> bytes | None:
    """None if the caller left before its end, so that half a request is never acted on."""
    body, message = bytearray(), dict[str, object](more_body=True)
    while int(headers.get("content-length", 0)) <= most and len(body) <= most:
        if not message.get("more_body"):
            return bytes(body)
        if (message := dict(await receive()))["type"] == "http.disconnect":
            return None
        body += message.get("body", b"")  # type: ignore[arg-type]
    raise Refused(413, f"body: the limit is {most:,} bytes; send it in parts")
