"""A connection to a fairlog server, for a log that is named by an http(s):// address."""

import ipaddress
import json
import os
import ssl
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

import httpx2

from fairlog.errors import BadInput, FairlogError, LogUnavailable
from fairlog.ingester.files import read_text
from fairlog.ingester.publisher import as_json

if TYPE_CHECKING:
    import pyarrow

TIMEOUT = httpx2.Timeout(300, connect=10)
TRIES_WHEN_BUSY = 10


class Server:
    """What the server refuses is BadInput. Threads may share it."""

    def __init__(self, address: str, token: str | None = None) -> None:
        try:
            url = httpx2.URL(address)
        except httpx2.InvalidURL:
            url = httpx2.URL()
        if not url.host or url.userinfo or url.query or url.fragment:  # never quoted, since it may hold a token
            raise BadInput("--log: expected https://host:port, with the token in FAIRLOG_TOKEN or FAIRLOG_TOKEN_FILE")
        is_here = _is_loopback(url.host)
        if url.scheme == "http" and not is_here and os.environ.get("FAIRLOG_ALLOW_HTTP") != "1":
            raise BadInput(
                "--log: the token would cross the network in the clear; use https://, or set FAIRLOG_ALLOW_HTTP=1"
            )
        self.address = address.rstrip("/")
        self._http = httpx2.Client(
            base_url=f"{self.address}/api/v1",
            headers={"Authorization": f"Bearer {_checked(token)}", "Content-Type": "application/json"},
            verify=ssl.create_default_context() if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            timeout=TIMEOUT,
            trust_env=not is_here,
        )

    def get(self, *path: str, **query: Any) -> Any:
        return self._json(self._ask("GET", path, None, query))

    def post(self, *path: str, body: Any, **query: Any) -> Any:
        return self._json(self._ask("POST", path, body, query))

    def table(self, *path: str, body: Any = None, **query: Any) -> "pyarrow.Table":
        import pyarrow

        response = self._ask("POST" if body else "GET", path, body, {**query, "format": "arrow"})
        try:
            return pyarrow.ipc.open_stream(response.content).read_all()
        except pyarrow.ArrowException:
            raise self._stranger(response) from None

    def sql(
        self, query: str, parameters: Mapping[str, Any] | Sequence[Any] | None = None, **moment: Any
    ) -> "pyarrow.Table":
        return self.table("sql", body={"query": query, "parameters": parameters}, **moment)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, method: str, path: Sequence[str], body: Any, query: Mapping[str, Any]) -> httpx2.Response:
        url = "/".join(quote(part, safe="", errors="replace").replace(".", "%2E") for part in path)
        content = None if body is None else json.dumps(body, separators=(",", ":"), default=as_json)
        given = {key: value for key, value in query.items() if value is not None}
        for _ in range(TRIES_WHEN_BUSY):
            try:
                response = self._http.request(method, url, content=content, params=given)
            except (UnicodeError, httpx2.InvalidURL):
                raise BadInput("a name or parameter is too long, or is not UTF-8 text") from None
            except httpx2.HTTPError as error:
                is_unsent = method == "GET" or isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
                doubt = "" if is_unsent else "; if this was a change, it may have been stored"
                raise LogUnavailable(f"no answer from {self.address}: {error}{doubt}") from None
            if response.status_code != httpx2.codes.TOO_MANY_REQUESTS:
                break
            time.sleep(1)
        if response.is_success:
            return response
        if not isinstance(fault := self._json(response), dict) or "error" not in fault:
            raise self._stranger(response)
        if response.status_code == httpx2.codes.UNAUTHORIZED:
            raise BadInput(f"{self.address} does not know this token; it may have been revoked")
        is_ours = response.is_client_error and response.status_code != httpx2.codes.TOO_MANY_REQUESTS
        raise (BadInput if is_ours else LogUnavailable)(fault["error"])

    def _json(self, response: httpx2.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise self._stranger(response) from None

    def _stranger(self, response: httpx2.Response) -> FairlogError:
        return LogUnavailable(f"{self.address} answered {response.status_code}, and not as a fairlog server does")


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _checked(token: str | None) -> str:
    file = os.environ.get("FAIRLOG_TOKEN_FILE")
    token = (token or os.environ.get("FAIRLOG_TOKEN") or (read_text(file)[1] if file else "")).strip()
    if not (token and token.isascii() and token.isprintable()):
        raise BadInput("a server needs a token: set FAIRLOG_TOKEN to it, or FAIRLOG_TOKEN_FILE to a file of it alone")
    return token
