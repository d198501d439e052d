"""Keeps a copy of all of a cluster's objects of one kind: a listing, then a watch, and a new listing if that fails."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from http import HTTPStatus
from typing import Generic, TypeVar

from fairlog.events.requests.pods import Manifest
from fairlog.executors.kubernetes.api import BACK_OFF_S, Api, ApiError, path_of
from fairlog.executors.kubernetes.cluster import Cluster

T = TypeVar("T")
LONGEST_PAUSE_S = 8.0
logger = logging.getLogger(__name__)


class Watch(Generic[T]):
    """Reads in its own thread, and keeps only each object's `view`."""

    def __init__(self, cluster: Cluster, kind: str, view: Callable[[Manifest], T]) -> None:
        self.listings = 0  # that `changes` has given so far
        self.is_current = False
        self._kind, self._view = kind, view
        self._known: dict[str, T] = {}  # by uid
        self._news: deque[tuple[str, T, bool] | dict[str, T] | Exception] = deque()
        self._closed = threading.Event()
        threading.Thread(target=self._run, args=[Api(cluster)], name=f"watch {kind}", daemon=True).start()

    def changes(self) -> Iterator[tuple[T, bool]]:
        """Each object that has changed since the last call, in order, and whether it is gone."""
        for _ in range(len(self._news)):
            news = self._news.popleft()
            if isinstance(news, Exception):
                raise news
            if isinstance(news, dict):
                before, self._known = self._known, news
                yield from ((view, True) for uid, view in before.items() if uid not in news)
                yield from ((view, False) for uid, view in news.items() if before.get(uid) != view)
                self.listings += 1
                continue
            uid, view, gone = news
            if self._known.pop(uid, None) != view or gone:
                yield view, gone
            if not gone:
                self._known[uid] = view

    def close(self) -> None:
        """The thread ends with its next news, within a minute or two."""
        self._closed.set()

    def _run(self, api: Api) -> None:
        pause_s = BACK_OFF_S
        with closing(api):
            while not self._closed.is_set():
                try:
                    self._follow(api, self._list(api))
                except ApiError as error:
                    pause_s = BACK_OFF_S if self.is_current else min(2 * pause_s, LONGEST_PAUSE_S)
                    self.is_current = False
                    if not self._closed.is_set():
                        level = logging.INFO if error.code == HTTPStatus.GONE else logging.WARNING
                        logger.log(level, f"lost sight of the {self._kind}; listing again", extra={"error": str(error)})
                    self._closed.wait(max(pause_s, error.wait_s))
                except Exception as fault:  # or the executor would go on blind
                    self._news.append(fault)
                    return

    def _list(self, api: Api) -> str:
        listing: dict[str, T] = {}
        for page in api.pages(path_of(self._kind)):
            listing |= {each["metadata"]["uid"]: self._view(each) for each in page["items"] or ()}
            version: str = page["metadata"]["resourceVersion"]
        self._news.append(listing)
        self.is_current = True
        return version

    def _follow(self, api: Api, version: str) -> None:
        while True:
            for type, each in api.watch(path_of(self._kind), version):
                if self._closed.is_set():
                    return
                version = each["metadata"]["resourceVersion"]
                if type != "BOOKMARK":
                    self._news.append((each["metadata"]["uid"], self._view(each), type == "DELETED"))
            if self._closed.wait(BACK_OFF_S / 10):
                return
