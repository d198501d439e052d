"""The manifest says how far a log is projected, and into which files. It is replaced atomically."""

import hashlib
import json
import uuid
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

from fairlog.events.log import Log

Stamp = str
MANIFEST = "manifest"
DATABASE = "fairlog.duckdb"


def folder_of(log: Log) -> Path:
    return (log.cache_dir / "projections").resolve()


def stamp(file: Path) -> Stamp:
    """Changes whenever the file is written, replaced or copied. Empty if it is missing."""
    try:
        found = file.stat()
    except OSError:
        return ""
    return f"{found.st_size}:{found.st_ctime_ns}"


@cache
def code_version() -> str:
    """Changes with any edit to the code that decides what the tables and views hold."""
    package = Path(__file__).parents[1]
    patterns = ["projections/*.py", "projections/recording/*.py", "projections/views/*", "scheduler/state.py"]
    patterns += ["events/*.py", "scheduler/apply/*.py", "scheduler/model/*.py", "scheduler/actions/fair_share.py"]
    files = sorted(file for pattern in patterns for file in package.glob(pattern) if file.is_file())
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


class Segment(NamedTuple):
    table: str
    file: str
    rows: int
    stamp: Stamp
    checksum: int
    settled_cycle: int = 0  # at which `store.settle` wrote it


class Manifest(NamedTuple):
    folder: str
    identity: str  # of the log
    code: str
    cycle: int = 0
    hash: str = ""
    decisions_offset: int = 0
    time_ms: int = 0
    position: int = 0  # of the last event
    settled_position: int = 0  # see `store.settle`
    segments: tuple[Segment, ...] = ()  # each table's in order
    database: Stamp = ""  # empty until the DuckDB file names these segments

    @classmethod
    def empty(cls, log: Log) -> Self:
        return cls(str(folder_of(log)), log.identity, code_version())

    @classmethod
    def load(cls, log: Log) -> Self:
        """An empty one, unless the stored one is whole, for this log, place and code, and its segments untouched."""
        empty = cls.empty(log)
        try:
            digest, _, text = (folder_of(log) / MANIFEST).read_bytes().partition(b"\n")
        except OSError:
            return empty
        if digest != _digest(text) or (fields := json.loads(text))[:3] != list(empty[:3]):
            return empty
        stored = cls._make(fields)
        stored = stored._replace(segments=tuple(map(Segment._make, stored.segments)))
        return stored if all(stamp(stored.path(each.file)) == each.stamp for each in stored.segments) else empty

    def save(self) -> None:
        text = json.dumps(self).encode()
        draft = self.path(f"{uuid.uuid4().hex}.draft")
        draft.write_bytes(_digest(text) + b"\n" + text)
        draft.replace(self.path(MANIFEST))

    def path(self, file: str) -> Path:
        return Path(self.folder, file)

    def settled_by(self, cycle: int) -> int:
        """The cycle of the last `store.settle` up to that one."""
        return max((each.settled_cycle for each in self.segments if each.settled_cycle <= cycle), default=0)

    def segments_at(self, cycle: int) -> list[Segment]:
        """Those that the views read, as of that cycle."""
        settled = self.settled_by(cycle)
        return [
            each
            for each in self.segments
            if (each.settled_cycle == settled if each.table.startswith("carried_") else each.settled_cycle <= settled)
        ]

    @property
    def is_published(self) -> bool:
        return self.database != "" and self.database == stamp(self.path(DATABASE))


def _digest(text: bytes) -> bytes:
    return hashlib.sha256(text).hexdigest().encode()
