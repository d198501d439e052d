"""What the routes share: the log, and lanes that keep slow work from holding up quick work."""

import json
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, NamedTuple, TypeVar

import pyarrow
from anyio import CapacityLimiter, Semaphore, to_thread
from fastapi import Depends, Query, Request, Response

from fairlog.errors import BadInput
from fairlog.events.log import Log
from fairlog.executors.supervisor import servers_key
from fairlog.projections.listing import Rows
from fairlog.projections.query import Parameters, Session, keep_warm
from fairlog.replay.history import History
from fairlog.server.gathering import Gathering
from fairlog.server.metrics import CycleTimes
from fairlog.server.replies import reply
from fairlog.server.tally import Tally
from fairlog.server.tokens import Token, Tokens
from fairlog.server.workers import Workers

T = TypeVar("T")
# How many run at once in each lane, and how many of those one token may have.
LANES = {
    "pages": (6, 4),
    "streams": (2, 1),
    "output": (8, 4),
    "sql": (4, 2),
    "replay": (3, 2),
    "writes": (128, 96),
    "adaptdl": (1, 1),
}
JSON_COLUMNS = frozenset(("labels", "resources", "guarantee", "limits", "detail"))
WARM_QUERIES = 4
ANSWERS_KEPT = 256
ANSWER_BYTES = 500_000


class When(NamedTuple):
    cycle: int | None = None
    at: str | None = None


class Backend:
    def __init__(self, log: Log) -> None:
        keep_warm(WARM_QUERIES)
        self.log, self.history, self.tokens, self.workers = log, History(log), Tokens(log), Workers(log.address)
        self.answers: dict[object, pyarrow.Table] = {}
        self.cycle_times = CycleTimes(log)
        self.job_key, self.hints = servers_key(log.data_dir), Tally(60)
        self.gathering = Gathering()
        self.stopping = threading.Event()
        self.lanes = {lane: CapacityLimiter(total) for lane, (total, _) in LANES.items()}
        self.turns: dict[str, dict[str, Semaphore]] = defaultdict(
            lambda: {lane: Semaphore(own, fast_acquire=True) for lane, (_, own) in LANES.items()}
        )


class Views:
    """The SQL views at one moment."""

    def __init__(self, backend: Backend, session: Session, when: When) -> None:
        self.session, self._answers, last = session, backend.answers, session.manifest
        self.cycle, self.time_ms = last.cycle, last.time_ms
        if when != When() and (moment := backend.history.locate(*when)).cycle <= last.cycle:
            self.cycle, self.time_ms = moment

    def table(self, sql: str, parameters: Parameters = None) -> pyarrow.Table:
        is_present = self.cycle == self.session.manifest.cycle
        return self.session.run(sql, parameters, until_cycle=None if is_present else self.cycle)

    def select(self, sql: str, parameters: Mapping[str, Any]) -> Rows:
        """For fairlog's own queries. The past never changes, so small answers are remembered."""
        key = self.cycle, sql, repr(parameters)
        if (table := self._answers.get(key)) is None:
            table = self.table(sql, parameters)
            if len(self._answers) >= ANSWERS_KEPT:
                self._answers.clear()
            if table.nbytes + len(key[2]) < ANSWER_BYTES:
                self._answers[key] = table
        rows: Rows = table.to_pylist()
        for name in JSON_COLUMNS.intersection(table.column_names):
            for row in rows:
                row[name] = row[name] and json.loads(row[name])
        return rows


class Call:
    """One request, by one token."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.backend: Backend = request.app.state.backend
        self.token: Token = request.scope["token"]

    async def run(self, lane: str, work: Callable[[], T]) -> T:
        async with self.backend.turns[self.token.name][lane]:
            return await to_thread.run_sync(work, limiter=self.backend.lanes[lane])

    @contextmanager
    def views(self, when: When | None = None) -> Iterator[Views]:
        with Session(self.backend.log) as session:
            yield Views(self.backend, session, when or When())

    async def page(self, when: When, read: Callable[[Views], dict[str, Any]], lane: str = "pages") -> Response:
        def work() -> Response:
            with self.views(when) as views:
                return reply({"cycle": views.cycle, **read(views)})

        return await self.run(lane, work)

    async def replay(self, task: Callable[..., object], *arguments: object) -> Response:
        return reply(await self.run("replay", lambda: self.backend.workers.call(task, *arguments)))


async def _call(request: Request) -> Call:
    return Call(request)


async def _when(
    cycle: Annotated[int | None, Query(ge=1, le=2**53, description="As of this cycle. Default: the last.")] = None,
    at: Annotated[str | None, Query(max_length=100, description='As of a time, such as "2h ago".')] = None,
) -> When:
    if cycle is not None and at is not None:
        raise BadInput("at: give cycle or at, not both")
    return When(cycle, at)


Caller = Annotated[Call, Depends(_call)]
Moment = Annotated[When, Depends(_when)]
