"""Makes calls to the API server in other threads, and hands their results back to the executor's own."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from fairlog.executors.kubernetes.api import Api, ApiError
from fairlog.executors.kubernetes.cluster import Cluster

T = TypeVar("T")
THREADS = 16
COMPLAIN_EVERY_S = 10.0
logger = logging.getLogger(__name__)


class Calls:
    """At most one call for each subject is under way."""

    def __init__(self, cluster: Cluster) -> None:
        self.busy: set[Hashable] = set()
        self._api = Api(cluster)
        self._pool = ThreadPoolExecutor(THREADS, "kubernetes")
        self._done: deque[tuple[Hashable, Future[Any], Callable[[Any], None]]] = deque()
        self._closed = threading.Event()
        self._next_complaint = 0.0

    def start(self, subject: Hashable, call: Callable[[Api], T], then: Callable[[T | ApiError], None]) -> None:
        self.busy.add(subject)
        self._pool.submit(self._make, call).add_done_callback(lambda done: self._done.append((subject, done, then)))

    def finish(self) -> None:
        for _ in range(len(self._done)):
            subject, done, then = self._done.popleft()
            self.busy.remove(subject)
            if isinstance(result := done.result(), ApiError) and time.monotonic() >= self._next_complaint:
                # A message may quote the manifest, and so an environment value.
                cause = f"{result.code} {result.reason}" if result.code else str(result)
                logger.warning("a call to the API server failed", extra={"error": cause, "subject": str(subject)})
                self._next_complaint = time.monotonic() + COMPLAIN_EVERY_S
            then(result)

    def close(self) -> None:
        self._closed.set()
        self._pool.shutdown(cancel_futures=True)
        self._api.close()

    def _make(self, call: Callable[[Api], T]) -> T | ApiError:
        try:
            return call(self._api)
        except ApiError as error:
            self._closed.wait(error.wait_s)  # holding the thread is what slows the calls down
            return error
