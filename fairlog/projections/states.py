"""The scheduler's state, for whoever reads it once."""

import gc
from collections.abc import Iterator
from contextlib import closing, contextmanager

from fairlog.events.log import Log, Stream
from fairlog.progress import progress
from fairlog.scheduler import snapshot
from fairlog.scheduler.follower import Follower

_RARELY = 500_000  # new objects between collections


@contextmanager
def rare_collections() -> Iterator[None]:
    """States and rows are many objects, none of them garbage, and the collector would take a fifth of the time."""
    before = gc.get_threshold()
    gc.set_threshold(_RARELY)
    try:
        yield
    finally:
        if before[0] != _RARELY:  # or else another thread is here too, and will put it back
            gc.set_threshold(*before)


def followed(log: Log, until_cycle: int | None = None) -> closing[Follower]:
    """To that cycle or else the last. A long walk leaves snapshots behind, so that the next is short."""
    with progress("Reading history") as show, rare_collections():
        follower = Follower(log, until_cycle=until_cycle)
        try:
            start = follower.cursor
            end = log.end(Stream.DECISIONS) if until_cycle is None else 0
            for _, _, cursor in follower.steps():
                if snapshot.is_due(follower.state, follower.unsaved):
                    snapshot.save(log, follower.state, cursor)
                    follower.unsaved = 0
                if until_cycle:
                    show((cursor.cycle - start.cycle) / (until_cycle - start.cycle))
                else:
                    show((cursor.decisions_offset - start.decisions_offset) / max(1, end - start.decisions_offset))
        except BaseException:
            follower.close()
            raise
    return closing(follower)
