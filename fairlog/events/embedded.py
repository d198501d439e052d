"""The embedded log: one SQLite file in WAL mode, which the processes of one machine share."""

import fcntl
import os
import sqlite3
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from fairlog.errors import BadInput, Deposed, LogDamaged, LogUnavailable, NoLog
from fairlog.events import locks
from fairlog.events.log import READ_BYTES, Candidacy, Leadership, Log, Reader, Record, Stream, process_name

FILE_NAME = "log.sqlite"
SEAT_FILE = "scheduler.lock"
SAMPLE_BYTES = 16_000
POLL_S = 0.002
BUSY_S = 30.0
WAL_BYTES = 32_000_000  # what the write-ahead log shrinks back to; twice what it reaches between checkpoints
HEARTBEATS_KEPT = 1_000  # writers ingest for themselves here, so `control` holds nothing else


class EmbeddedLog(Log):
    def __init__(self, folder: Path, *, create: bool = False, simulated: bool = False) -> None:
        """A `simulated` log must be new. It can be written again, so its commits do not wait for the disk."""
        self.folder = folder.absolute()
        self.address = str(self.folder)
        self.cache_dir = self.folder / "cache"
        self.data_dir = self.folder / "executor"
        self._lock = threading.RLock()
        file = self.folder / FILE_NAME
        try:
            if simulated and file.exists():
                raise BadInput(f"{folder} already holds a log; name a new folder")
            if not file.exists():
                if not create and not simulated:
                    raise NoLog(f"there is no log at {folder}; `fairlog up` starts one")
                self._create(file, simulated)
            with ExitStack() as stack:
                locks.keep_to_this_machine(stack.enter_context((self.folder / "machine.lock").open("a+")), folder)
                self._turn = stack.enter_context((self.folder / "writer.lock").open("a"))
                self._db = sqlite3.connect(file, timeout=BUSY_S, isolation_level=None, check_same_thread=False)
                stack.callback(self._db.close)
                self._opened = stack.pop_all()
        except (OSError, sqlite3.Error) as error:
            raise BadInput(f"--log: cannot use {folder}: {getattr(error, 'strerror', None) or error}") from None
        self._query(f"PRAGMA synchronous = {'OFF' if simulated else 'FULL'}")
        self._query("PRAGMA fullfsync = ON")  # on macOS, a plain fsync stops at the drive's cache
        self._query(f"PRAGMA journal_size_limit = {WAL_BYTES}")
        self.identity, was_simulated = self._query("SELECT identity, simulated FROM meta")[0]
        self.simulated = bool(was_simulated)

    def _create(self, file: Path, simulated: bool) -> None:
        """Built aside and linked into place, so that two processes which start at once share one whole log."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not any(self.folder.iterdir()):
            self.folder.chmod(0o700)
        draft = self.folder / f".{uuid.uuid4().hex}"
        draft.touch(mode=0o600)
        try:
            db = sqlite3.connect(draft, isolation_level=None)
            db.execute("PRAGMA page_size = 16384")
            db.execute("BEGIN")
            for stream in (Stream.CONTROL, Stream.EVENTS, Stream.DECISIONS):
                db.execute(f"CREATE TABLE {stream} (position INTEGER PRIMARY KEY, value BLOB NOT NULL)")
            db.execute("CREATE TABLE meta (identity TEXT, simulated INTEGER, leader TEXT)")
            db.execute("INSERT INTO meta VALUES (?, ?, '')", (uuid.uuid4().hex, simulated))
            db.execute("COMMIT")
            db.execute("PRAGMA journal_mode = WAL")
            db.close()
            os.link(draft, file)
        except FileExistsError:
            pass
        finally:
            draft.unlink()

    def _fault(self, error: sqlite3.Error) -> LogUnavailable | LogDamaged:
        kind = LogUnavailable if isinstance(error, sqlite3.OperationalError) else LogDamaged
        return kind(f"the log at {self.folder}: {error}")

    def _query(self, sql: str, *parameters: object) -> list[tuple]:  # type: ignore[type-arg]
        try:
            with self._lock:
                return self._db.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._fault(error) from None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Makes the appends and commits inside it one atomic write. It may be nested."""
        with self._lock:
            if self._db.in_transaction:
                yield
                return
            # A commit checkpoints after it has freed SQLite's own lock. Before SQLite 3.51.3, another process's
            # write at that moment can be lost (sqlite.org/wal.html#walresetbug).
            if not locks.take(self._turn, wait_s=BUSY_S, pause_s=POLL_S / 2):
                raise LogUnavailable(f"the log at {self.folder}: another process has been writing for {BUSY_S:g} s")
            try:
                self._query("BEGIN IMMEDIATE")
                yield
                self._query("COMMIT")
            finally:
                self._db.rollback()
                fcntl.flock(self._turn, fcntl.LOCK_UN)

    def append(self, stream: Stream, values: Sequence[bytes]) -> int:
        with self.transaction():
            start = self.end(stream)
            try:
                self._db.executemany(f"INSERT INTO {stream} VALUES (?, ?)", enumerate(values, start))
            except sqlite3.Error as error:
                raise self._fault(error) from None
            if stream is Stream.CONTROL:
                self._query("DELETE FROM control WHERE position < ?", start - HEARTBEATS_KEPT)
        return start + len(values)

    def records(self, stream: Stream, offset: int) -> list[Record]:
        return self._records(stream, offset, READ_BYTES)

    def _records(self, stream: Stream, offset: int, enough_bytes: int) -> list[Record]:
        found, size = [], 0
        try:
            with self._lock:
                # An edit by hand can turn a record into text, which must reach the hash check like any other.
                rows = self._db.execute(
                    f"SELECT position, CAST(value AS BLOB) FROM {stream} WHERE position >= ? ORDER BY 1", (offset,)
                )
                for row in rows:
                    found.append(row)
                    size += len(row[1])
                    if size > enough_bytes:
                        break
                rows.close()
        except sqlite3.Error as error:
            raise self._fault(error) from None
        return found

    def reader(self, stream: Stream, offset: int = 0) -> Reader:
        return _Reader(self, stream, offset)

    def sample(self, stream: Stream, offset: int) -> list[Record]:
        return self._records(stream, offset, SAMPLE_BYTES)

    def fetch(self, offset: int) -> bytes:
        if not (rows := self._query("SELECT CAST(value AS BLOB) FROM events WHERE position = ?", offset)):
            raise LogDamaged(f"record {offset} of events is missing")
        return bytes(rows[0][0])

    def end(self, stream: Stream) -> int:
        return int(self._query(f"SELECT coalesce(max(position) + 1, 0) FROM {stream}")[0][0])

    def stand(self) -> Candidacy:
        return _Seat(self)

    def schedulers(self) -> list[tuple[str, bool]]:
        """A standby leaves no trace here."""
        with (self.folder / SEAT_FILE).open("a") as seat:
            if locks.take(seat, fcntl.LOCK_SH):
                return []
        return [(self._query("SELECT leader FROM meta")[0][0].partition(" ")[0], True)]

    def close(self) -> None:
        with self._lock:
            self._opened.close()


class _Reader(Reader):
    def __init__(self, log: EmbeddedLog, stream: Stream, offset: int) -> None:
        self._log, self._stream, self._offset = log, stream, offset

    def read(self, wait_s: float = 0.0) -> list[Record]:
        until = time.monotonic() + wait_s
        while not (records := self._log.records(self._stream, self._offset)):
            if time.monotonic() >= until:
                return []
            time.sleep(POLL_S)
        self._offset = records[-1][0] + 1
        return records

    def close(self) -> None:
        """It holds nothing open."""


class _Seat(Candidacy, Leadership):
    """A file lock elects, since the system frees it when its holder dies. Safety rests on `commit` alone."""

    def __init__(self, log: EmbeddedLog) -> None:
        self._log = log
        self._token = ""  # while it does not lead
        self._file = (log.folder / SEAT_FILE).open("a")

    def elected(self, wait_s: float) -> Leadership | None:
        if not locks.take(self._file, wait_s=wait_s):
            return None
        self._token = f"{process_name()} {uuid.uuid4().hex}"
        with self._log.transaction():
            self._log._query("UPDATE meta SET leader = ?", self._token)
        return self

    def commit(self, records: Sequence[bytes], after: int) -> int:
        try:
            with self._log.transaction():
                self.check()
                end = self._log.append(Stream.DECISIONS, records)
                if end - len(records) != after:
                    raise Deposed("another scheduler has written to the log")
        except (LogUnavailable, Deposed) as error:
            self._token = ""
            raise Deposed(f"a cycle could not be stored: {error}") from None
        return end

    def check(self) -> None:
        if not self._token or self._log._query("SELECT leader FROM meta")[0][0] != self._token:
            raise Deposed("another scheduler has taken over the log")

    def close(self) -> None:
        self._token = ""
        self._file.close()
