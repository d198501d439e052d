"""Runs users' SQL over the projections, in a child process that can read nothing else."""

from __future__ import annotations

import atexit
import os
import pickle
import signal
import subprocess
import sys
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, Full, LifoQueue
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from fairlog.errors import BadInput
from fairlog.events.log import Log
from fairlog.progress import progress
from fairlog.projections.manifest import MANIFEST, Manifest
from fairlog.projections.projector import catch_up
from fairlog.projections.schema import definitions, pattern

if TYPE_CHECKING:
    import pyarrow

Parameters = Mapping[str, Any] | Sequence[Any] | None  # for $name, or for ? and $1
MAX_SQL_CHARACTERS = 1_000_000


class Limits(NamedTuple):
    timeout_s: float = 30.0
    memory_bytes: int = 2**30


DEFAULT_LIMITS = Limits()
# Starting a child takes longer than most queries, so one outlives its session and serves the next, afresh.
_idle: LifoQueue[subprocess.Popen[bytes]] = LifoQueue(1)


def keep_warm(count: int) -> None:
    """For a process that has up to `count` sessions at once."""
    _idle.maxsize = count


def warm_up() -> None:
    """For a process that will soon open a session, and has other work until then."""
    _idle.put_nowait(_warm_or_new())


@atexit.register
def _end_idle() -> None:
    while not _idle.empty():
        _end(_idle.get())


def _disown_idle() -> None:
    global _idle
    _idle = LifoQueue(_idle.maxsize)


os.register_at_fork(after_in_child=_disown_idle)


def run_sql(log: Log, sql: str, parameters: Parameters = None, *, limits: Limits = DEFAULT_LIMITS) -> pyarrow.Table:
    """One SELECT over all the cycles that the log has now. Any fault of the query is BadInput."""
    with Session(log, limits) as session:
        return session.run(sql, parameters)


class Session:
    """Several queries that all see the cycles which the log had when it was opened."""

    def __init__(self, log: Log, limits: Limits = DEFAULT_LIMITS) -> None:
        self.log, self._limits = log, limits
        self._is_closed = self._is_spoilt = False
        self._open()

    def run(self, sql: str, parameters: Parameters = None, *, until_cycle: int | None = None) -> pyarrow.Table:
        """With `until_cycle`, every view is as it was just after that cycle."""
        import pyarrow

        if len(sql) > MAX_SQL_CHARACTERS:
            raise BadInput(f"the query is longer than {MAX_SQL_CHARACTERS:,} characters")
        if "\0" in sql or any("\ud800" <= each <= "\udfff" for each in sql):
            raise BadInput("the query is not UTF-8 text")
        outcome, content = self._ask(sql, parameters, until_cycle)
        if outcome == "failed" and _is_damaged(self.manifest):
            self.manifest.path(MANIFEST).unlink(missing_ok=True)
            self.close()
            self._open()
            outcome, content = self._ask(sql, parameters, until_cycle)
        if outcome == "rows":
            return pyarrow.ipc.open_stream(content).read_all()
        if outcome == "time":
            raise BadInput(f"the query was stopped at its time limit of {self._limits.timeout_s:g} s")
        if outcome == "memory":
            raise BadInput(f"the query was stopped at its memory limit of {self._limits.memory_bytes >> 20} MiB")
        raise BadInput(content)

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        if self._child.poll() is None and not self._is_spoilt:
            with suppress(Full):
                _idle.put_nowait(self._child)
                return
        _end(self._child)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self) -> None:
        # First, so that it loads DuckDB while this process catches up.
        self._child, self._is_closed, self._is_spoilt = _warm_or_new(), False, False
        try:
            self.manifest = catch_up(self.log)
        except BaseException:
            self.close()
            raise
        files = [self.manifest.path(each.file) for each in self.manifest.segments]
        self._unsent = [list({*map(str, files), *map(pattern, files)}), *self._limits]
        self._defined = ""

    def _ask(self, sql: str, parameters: Parameters, until_cycle: int | None) -> tuple[str, Any]:
        if self._child.poll() is not None and not self._unsent:  # a limit ended it
            self.close()
            self._open()
        child, views = self._child, definitions(self.manifest, until_cycle)
        assert child.stdin and child.stdout
        given = dict(parameters) if isinstance(parameters, Mapping) else list(parameters or ())
        request = pickle.dumps((self._unsent, views if views != self._defined else "", sql, given))
        self._unsent, self._defined, self._is_spoilt = [], views, True
        try:
            child.stdin.write(request)
            child.stdin.flush()
            with progress("Querying"):
                outcome, content = pickle.load(child.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            if child.wait() == -signal.SIGALRM:
                return "time", None
            return (
                "failed",
                f"DuckDB ended with status {child.returncode}; the query may need more memory than it is given",
            )
        self._is_spoilt = outcome not in ("rows", "invalid")  # at a limit, it may not have freed its memory
        return outcome, content


def _warm_or_new() -> subprocess.Popen[bytes]:
    with suppress(Empty):
        while (child := _idle.get_nowait()).poll() is not None:
            _end(child)
        return child
    return subprocess.Popen(
        [sys.executable, "-P", Path(__file__).with_name("sandbox.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        # Arrow's own allocator reserves a gigabyte at its first use, which would count against the memory limit.
        env={**os.environ, "ARROW_DEFAULT_MEMORY_POOL": "system"},
    )


def _end(child: subprocess.Popen[bytes]) -> None:
    child.kill()
    with suppress(BrokenPipeError):
        child.__exit__(None, None, None)


def _is_damaged(manifest: Manifest) -> bool:
    try:
        return any(zlib.crc32(manifest.path(each.file).read_bytes()) != each.checksum for each in manifest.segments)
    except OSError:
        return True
