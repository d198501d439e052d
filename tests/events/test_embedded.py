"""What the embedded log adds to SQLite."""

import sqlite3
from contextlib import closing

import pytest

from fairlog.errors import BadInput, LogUnavailable
from fairlog.events import embedded, locks
from fairlog.events.embedded import FILE_NAME, EmbeddedLog
from fairlog.events.log import Stream


def test_one_machine_at_a_time_has_the_log_open(tmp_path, monkeypatch):
    def open_on(machine):
        (tmp_path / "boot").write_text(machine)
        return EmbeddedLog(tmp_path / "log", create=True)

    monkeypatch.setattr(locks, "BOOT_ID", tmp_path / "boot")
    for first, second in (("one", "another"), ("another", "one")):
        with open_on(first), open_on(first), pytest.raises(BadInput, match="another machine is using"):
            open_on(second)


def test_nobody_writes_while_a_commit_may_still_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(embedded, "BUSY_S", 0.01)
    with EmbeddedLog(tmp_path, create=True) as log, EmbeddedLog(tmp_path) as other:
        with log.transaction():
            log._db.commit()  # SQLite frees its own lock here, before the checkpoint
            with pytest.raises(LogUnavailable, match="another process has been writing"):
                other.append(Stream.EVENTS, [b"early"])
            log._query("BEGIN")
        assert other.append(Stream.EVENTS, [b"in turn"]) == 1


def test_the_write_ahead_log_shrinks_after_a_large_write_or_a_slow_reader(tmp_path, monkeypatch):
    monkeypatch.setattr(embedded, "WAL_BYTES", 1_000_000)
    wal = tmp_path / f"{FILE_NAME}-wal"
    with EmbeddedLog(tmp_path, create=True) as log:
        with closing(sqlite3.connect(tmp_path / FILE_NAME)) as reader:
            reader.executescript("BEGIN; SELECT * FROM meta")
            log.append(Stream.EVENTS, [bytes(20_000_000)])
        assert wal.stat().st_size > 20_000_000
        for _ in range(2):
            log.append(Stream.EVENTS, [b"small"])
        assert wal.stat().st_size <= 1_000_000
