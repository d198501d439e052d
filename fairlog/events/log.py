"""The log's one interface. `embedded.py` and `kafka/` implement it, and one contract suite tests both."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import Self

from fairlog.errors import BadInput

Record = tuple[int, bytes]  # offset, value
READ_BYTES = 4_000_000  # about the most that one read returns


def process_name() -> str:
    return f"{os.uname().nodename}:{os.getpid()}"


class Stream(StrEnum):
    INBOX = "inbox"
    CONTROL = "control"
    EVENTS = "events"
    DECISIONS = "decisions"


class Reader(ABC):
    """Reads committed records of `control`, `events` or `decisions` in order. For one thread."""

    @abstractmethod
    def read(self, wait_s: float = 0.0) -> list[Record]:
        """The next records, a few megabytes at most. Empty only at the stream's end, after waiting `wait_s` for more.

        Raises LogUnavailable when it cannot tell where the end is.
        """

    @abstractmethod
    def close(self) -> None: ...


class Leadership(ABC):
    """The right to write `decisions`. Whoever gains it first reads that stream to its end."""

    @abstractmethod
    def commit(self, records: Sequence[bytes], after: int) -> int:
        """Appends all the records or none, durably, and returns the offset after the last.

        `after` is the offset after the last record that the caller has seen. Raises Deposed if another
        scheduler has taken over or the outcome is unknown; the leadership is then over, and is never retried.
        """

    @abstractmethod
    def check(self) -> None:
        """Raises Deposed if the leadership is known to be over. The leader calls it at least once a second."""

    @abstractmethod
    def close(self) -> None: ...


class Candidacy(ABC):
    """A scheduler standing for election."""

    @abstractmethod
    def elected(self, wait_s: float) -> Leadership | None:
        """Waits up to `wait_s`. On winning, fences every earlier leader before it returns."""

    @abstractmethod
    def close(self) -> None:
        """Withdraws, and ends any leadership that it won."""


class Log(ABC):
    """Four streams. Offsets in `events` run from 0 without gaps; in the others they only rise. Thread-safe."""

    address: str  # as the user would give it to --log
    identity: str  # differs between logs, even when one is re-created at the same address
    cache_dir: Path  # private; for snapshots and projections, which may be deleted at any time
    data_dir: Path  # private; for what executors on this machine keep
    simulated: bool  # written in virtual time, so clients and real executors refuse it

    @abstractmethod
    def append(self, stream: Stream, values: Sequence[bytes]) -> int:
        """Appends durably to `control` or `events`, and returns the offset after the last value."""

    @abstractmethod
    def reader(self, stream: Stream, offset: int = 0) -> Reader: ...

    def sample(self, stream: Stream, offset: int) -> list[Record]:
        """For a search: as many records from there as cost about the same as one."""
        with closing(self.reader(stream, offset)) as reader:
            return reader.read()

    @abstractmethod
    def fetch(self, offset: int) -> bytes:
        """One record of `events`."""

    @abstractmethod
    def end(self, stream: Stream) -> int:
        """An offset from which a reader sees every record appended after this call."""

    @abstractmethod
    def stand(self) -> Candidacy: ...

    @abstractmethod
    def schedulers(self) -> list[tuple[str, bool]]:
        """Each scheduler that is known to stand, as host:pid, and whether it leads."""

    def has_scheduler(self) -> bool:
        """Whether a scheduler leads now, or is about to."""
        return bool(self.schedulers())

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def refuse_simulated(log: Log) -> None:
    if log.simulated:
        raise BadInput(f"{log.address} was written by a simulation, so its jobs are not run; name another log")
