"""Keeps the projections up to date: once, for a command that reads, or as a service.

Whoever holds the lock writes, and the others wait for its result. The lock only saves work: any writer's manifest
is right by itself.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from fairlog.collector import rare_collections
from fairlog.errors import FairlogError
from fairlog.events import locks
from fairlog.events.log import Log, Stream
from fairlog.events.records import stored_hash
from fairlog.progress import progress
from fairlog.projections.manifest import DATABASE, MANIFEST, Manifest, folder_of, stamp

POLL_S = 0.02
PUBLISH_S = 1.0  # a service publishes no more often, unless a reader waits
PATIENCE_S = 20.0  # with a writer that shows no progress
WANTED = "wanted"  # a file by which readers say that they wait
logger = logging.getLogger(__name__)


def database_path(log: Log) -> Path:
    return folder_of(log) / DATABASE


def catch_up(log: Log) -> Manifest:
    """Returns once the projections hold every cycle that the log had when it was called."""
    end, folder = log.end(Stream.DECISIONS), folder_of(log)
    seen, seen_at = None, 0.0
    with _naming_the_folder(folder), progress("Preparing history for queries") as show:
        while True:
            if seen != (latest := stamp(folder / MANIFEST)):
                seen, seen_at = latest, time.monotonic()
                manifest, is_current = _inspect(log, end)
                if is_current and manifest.is_published:
                    return manifest
                show(manifest.decisions_offset / max(1, end))
            with _lock(log) as is_held:
                if is_held or time.monotonic() > seen_at + PATIENCE_S:
                    return _project(log, end, show)
            with suppress(FileNotFoundError):
                (folder / WANTED).touch()
            time.sleep(POLL_S)


def serve(log: Log, stop: threading.Event) -> None:
    """Projects until `stop` is set. A second service stands by."""
    with _naming_the_folder(folder_of(log)):
        while not stop.is_set():
            with _lock(log) as is_held:
                if is_held:
                    _follow(log, stop)
            stop.wait(5 * POLL_S)


def is_running(log: Log) -> bool:
    with _lock(log) as is_held:
        return not is_held


def _project(log: Log, end: int, show: Callable[[float], None], retries: int = 2) -> Manifest:
    from fairlog.projections import store
    from fairlog.projections.projection import Projection

    manifest, is_current = _inspect(log, end)
    try:
        if is_current:
            return manifest if manifest.is_published else store.publish(manifest)
        with rare_collections(), closing(Projection(log, manifest)) as projection:
            for cursor in projection.advance():
                if cursor.decisions_offset >= end:
                    break
                show(cursor.decisions_offset / end)
            return projection.publish()
    except OSError:  # perhaps the cache was deleted under it
        if not retries:
            raise
        _make_folder(log)
        return _project(log, end, show, retries - 1)


def _follow(log: Log, stop: threading.Event) -> None:
    """Returns when stopped, or when somebody else has changed the projections."""
    from fairlog.projections.projection import Projection

    wanted, due = folder_of(log) / WANTED, 0.0
    with rare_collections(), closing(Projection(log, _inspect(log, 0)[0])) as projection:
        try:
            while not stop.is_set():
                until = time.monotonic() + PUBLISH_S
                any(time.monotonic() > until or stop.is_set() for _ in projection.advance(5 * POLL_S))
                if time.monotonic() < due and not wanted.exists():
                    continue
                wanted.unlink(missing_ok=True)
                if projection.manifest.cycle and Manifest.load(log).segments != projection.manifest.segments:
                    logger.info("the projections were changed or deleted; starting again from what is left")
                    return
                if projection.is_behind:
                    projection.publish()
                due = time.monotonic() + PUBLISH_S
            if projection.is_behind:
                projection.publish()
        except OSError as error:
            logger.warning("cannot write the projections; starting again", extra={"error": str(error)})
            stop.wait(PUBLISH_S)


def _inspect(log: Log, end: int) -> tuple[Manifest, bool]:
    """The manifest to go on from, and whether it has every cycle before that offset of `decisions`. Loads no state."""
    manifest = Manifest.load(log)
    if manifest.decisions_offset > log.end(Stream.DECISIONS):
        manifest = Manifest.empty(log)
    with closing(log.reader(Stream.DECISIONS, max(0, manifest.decisions_offset - 1))) as reader:
        records = reader.read()
        if manifest.cycle:
            if not records or stored_hash(*records.pop(0)).hex() != manifest.hash:
                return Manifest.empty(log), False
            if manifest.decisions_offset < end:  # on Kafka, all that follows may be a transaction's marker
                records = records or reader.read()
    return manifest, not records or records[0][0] >= end


def _make_folder(log: Log) -> None:
    log.cache_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder_of(log).mkdir(mode=0o700, exist_ok=True)


@contextmanager
def _lock(log: Log) -> Iterator[bool]:
    """Does not wait. The system frees the lock when its holder dies."""
    _make_folder(log)
    with (log.cache_dir / "projector.lock").open("a") as file:
        yield locks.take(file)


@contextmanager
def _naming_the_folder(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FairlogError(f"cannot write the projections in {folder}: {error.strerror or error}") from None
