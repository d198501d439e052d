"""Turns executors' heartbeats, which stay out of history, into the few facts that belong in it."""

from collections.abc import Callable

from fairlog.events.catalog import Row
from fairlog.events.inputs import ExecutorObserved
from fairlog.events.log import Log, Stream
from fairlog.events.records import Heartbeat
from fairlog.scheduler.state import State

SILENT_AFTER_MS = 30_000


class Heartbeats:
    """Counts silence only from its own start, so the scheduler's downtime is never held against an executor."""

    def __init__(self, log: Log, state: State, now_ms: int, uptime: Callable[[], int]) -> None:
        self._state, self._uptime = state, uptime
        self._reader = log.reader(Stream.CONTROL, log.end(Stream.CONTROL))
        self._heard = dict.fromkeys(state.executor_nodes, uptime())
        self._reconciled: dict[str, int] = {}  # the cycle in the last heartbeat that is not yet judged
        self._to_restate: set[str] = set()
        for name, known in state.executors.items():
            self._heard[name] -= known.silent_ms + state.now - known.time_ms
            if now_ms > state.now:
                self._to_restate.add(name)

    def listen(self) -> None:
        while records := self._reader.read():
            for _, value in records:
                if beat := Heartbeat.unpack(value):
                    self._heard[beat.executor] = self._uptime()
                    self._reconciled[beat.executor] = beat.cycle

    def greet(self) -> None:
        """Silence counts from when an executor's first node is read."""
        if (names := self._state.executor_nodes).keys() - self._heard.keys() and any(names):
            self.listen()
            self._heard = dict.fromkeys(names, self._uptime()) | self._heard

    def observe(self) -> list[Row]:
        state, observed = self._state, list[Row]()
        if not any(state.executor_nodes):
            return observed
        self.listen()
        now, timeout = self._uptime(), state.settings.config.lease_timeout_ms
        self._heard = {name: self._heard.get(name, now) for name in sorted(state.executor_nodes)}
        for name, heard in self._heard.items():
            if not name:
                continue
            known, silent_ms = state.executors.get(name), now - heard
            was = known.status if known else "alive"
            status = "expired" if silent_ms >= timeout else "silent" if silent_ms >= SILENT_AFTER_MS else "alive"
            if known and status != "expired":
                # It is back once heard from; after an expiry, once it has also stopped the pods that lost leases.
                needed = known.cycle if was == "expired" else 0
                status = "alive" if status == "alive" and self._reconciled.get(name, -1) >= needed else was
            if status != was or (status == "silent" and name in self._to_restate):
                observed.append(ExecutorObserved(name, status, 0 if status == "alive" else silent_ms))
        self._reconciled.clear()
        self._to_restate.clear()
        return observed

    def close(self) -> None:
        self._reader.close()
