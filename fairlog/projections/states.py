"""The scheduler's state, for whoever reads it once."""

from contextlib import closing

from fairlog.collector import rare_collections
from fairlog.events.log import Log, Stream
from fairlog.progress import progress
from fairlog.scheduler import snapshot
from fairlog.scheduler.follower import Follower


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
