"""The few calls made to an API server, on lightkube's connection and with plain maps.

lightkube's own verbs lack what safety needs here: a delete that names the object's uid, and a watch that times out.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import httpx2
import orjson
from lightkube import ConfigError

from fairlog.events.requests.pods import Manifest
from fairlog.executors.kubernetes.cluster import Cluster
from fairlog.executors.kubernetes.connection import TIMEOUT_S, connection_to

WATCH_S = 60  # the server then ends a watch, so one that stays silent for much longer is dead
PAGE = 2_000
BACK_OFF_S = 1.0
MAX_BACK_OFF_S = 30.0
# Admission forbids a pod in these words for as long as a quota is used up or not yet counted, or it is still starting.
PASSING_REFUSALS = ("exceeded quota", "status unknown for quota", "not yet ready to handle request")


class ApiError(Exception):
    def __init__(self, code: int, message: str, reason: str = "", wait_s: float = 0.0) -> None:
        super().__init__(message)
        self.code = code  # 0: no answer
        self.reason = reason
        self.wait_s = wait_s  # before any further call

    @property
    def is_final(self) -> bool:
        """Whether the same call would be refused again."""
        if self.code == HTTPStatus.CONFLICT:
            return self.reason == "AlreadyExists"
        return self.code in (400, 403, 404, 413, 422) and not any(words in str(self) for words in PASSING_REFUSALS)


def path_of(kind: str, namespace: str = "", name: str = "") -> str:
    """A name stays one step of the path, since whoever asks for output chooses it."""
    group = "apis/networking.k8s.io/v1" if kind == "ingresses" else "api/v1"
    return "/".join(filter(None, (group, namespace and f"namespaces/{namespace}", kind, quote(name, safe=""))))


def _refusal(response: httpx2.Response) -> ApiError:
    try:
        status = orjson.loads(response.read())
        message, reason = status["message"], status.get("reason", "")
    except (KeyError, TypeError, ValueError):
        message, reason = f"HTTP {response.status_code}", ""
    after = response.headers.get("Retry-After", "")
    wait_s = min(int(after), MAX_BACK_OFF_S) if after.isdecimal() else BACK_OFF_S * (response.status_code == 429)
    return ApiError(response.status_code, message, reason, wait_s)


class Api:
    """Thread-safe. Every call raises ApiError."""

    def __init__(self, cluster: Cluster) -> None:
        self._client = httpx2.Client(**connection_to(cluster.kubeconfig, cluster.context).settings)

    def get(self, path: str, **params: Any) -> Manifest:
        with self._call("GET", path, params=params) as response:
            found: Manifest = orjson.loads(response.read())
        return found

    def find(self, path: str) -> Manifest | None:
        try:
            return self.get(path)
        except ApiError as error:
            if error.code != HTTPStatus.NOT_FOUND:
                raise
        return None

    def pages(self, path: str, **params: Any) -> Iterator[Manifest]:
        """One consistent listing. Each page has its version."""
        yield (page := self.get(path, limit=PAGE, **params))
        while token := page["metadata"].get("continue"):
            yield (page := self.get(path, limit=PAGE, **params, **{"continue": token}))

    def watch(self, path: str, version: str) -> Iterator[tuple[str, Manifest]]:
        params = {"watch": True, "resourceVersion": version, "allowWatchBookmarks": True, "timeoutSeconds": WATCH_S}
        for line in self.lines(path, params, WATCH_S + TIMEOUT_S):
            try:
                event = orjson.loads(line)
            except ValueError:
                raise ApiError(0, "the watch was cut short") from None
            if event["type"] == "ERROR":
                raise ApiError(event["object"].get("code", 0), event["object"].get("message", ""))
            yield event["type"], event["object"]

    def lines(self, path: str, params: Mapping[str, Any], timeout_s: float = TIMEOUT_S) -> Iterator[bytes]:
        """With their ends. Only a line feed ends one."""
        with self._call("GET", path, params=params, timeout=timeout_s) as response:
            rest = b""
            for data in response.iter_bytes():
                *whole, rest = (rest + data).split(b"\n")
                yield from (line + b"\n" for line in whole)
            if rest:
                yield rest

    def create(self, kind: str, manifest: Manifest) -> None:
        """Strict, since a key that the server would drop may be one that matters."""
        self._send("POST", path_of(kind, manifest["metadata"]["namespace"]) + "?fieldValidation=Strict", manifest)

    def delete(self, path: str, uid: str) -> None:
        """Deletes that very object, with its own grace period. It may be gone already."""
        try:
            self._send("DELETE", path, {"preconditions": {"uid": uid}})
        except ApiError as error:
            if error.code not in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
                raise

    def close(self) -> None:
        self._client.close()

    def _send(self, method: str, path: str, body: Manifest) -> None:
        headers = {"Content-Type": "application/json"}
        with self._call(method, path, content=orjson.dumps(body), headers=headers) as response:
            response.read()

    @contextmanager
    def _call(self, method: str, path: str, **options: Any) -> Iterator[httpx2.Response]:
        try:
            with self._client.stream(method, path, **options) as response:
                if not response.is_success:
                    raise _refusal(response)
                yield response
        except (httpx2.HTTPError, ConfigError, OSError, orjson.JSONDecodeError) as error:
            raise ApiError(0, str(error) or type(error).__name__, wait_s=BACK_OFF_S) from None
