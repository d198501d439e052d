"""When a cycle raises: finds the input to blame, and looks ahead for an operator's request to set one aside."""

import traceback
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import closing

from fairlog.errors import FairlogError
from fairlog.events.catalog import Row
from fairlog.events.history import open_records
from fairlog.events.log import Log, Stream
from fairlog.events.records import Batch
from fairlog.events.set_aside import Inputs, describe, has_request, positions
from fairlog.scheduler import snapshot
from fairlog.scheduler.apply import apply_batches, begin_cycle
from fairlog.scheduler.decide import decide
from fairlog.scheduler.follower import Follower
from fairlog.scheduler.model.jobs import Job


class CycleFailed(Exception):
    """`apply` or `decide` raised, which is its cause. Nothing of the cycle was stored."""

    def __init__(self, number: int, time_ms: int, observed: Sequence[Row], inputs: Inputs, events_end: int) -> None:
        super().__init__(f"cycle {number} failed")
        self.number, self.time_ms, self.observed = number, time_ms, observed
        self.inputs, self.events_end = inputs, events_end


def look_ahead(log: Log, offset: int) -> int:
    """The offset after the last request to set an input aside, among the records from `offset` on. Else 0."""
    end, found = log.end(Stream.EVENTS), 0
    with closing(log.reader(Stream.EVENTS, offset)) as reader:
        while offset < end and (records := reader.read()):
            offset = records[-1][0] + 1
            found = max([found, *(each[0] + 1 for each in records if has_request(open_records([each])))])
    return found


def diagnose(log: Log, failure: CycleFailed) -> FairlogError | None:
    """Bisects the cycle's inputs on copies of the state before it. None if it does not fail again."""
    with closing(Follower(log, until_cycle=failure.number - 1)) as follower:
        before = snapshot.dump(follower.catch_up())
    places = list(positions(failure.inputs))

    def error_with(count: int) -> Exception | None:
        """What the cycle raises if it reads only so many of its inputs."""
        state, inputs = snapshot.restore(before), failure.inputs
        if count < len(places):
            _, number, index = places[count]
            record, (time_ms, source, origins, senders, events) = inputs[number]
            part = Batch(time_ms, source, origins[:index], senders[:index], events[:index])
            inputs = [*inputs[:number], (record, part)]
        try:
            begin_cycle(state, failure.number, failure.time_ms, failure.observed)
            apply_batches(state, inputs)
            decide(state)
        except Exception as error:
            return error
        return None

    if not error_with(len(places)):
        return None
    count = bisect_left(range(len(places)), True, key=lambda count: error_with(count) is not None)
    error = error_with(count)
    words = [f"the scheduler has stopped on a bug: cycle {failure.number} raises {type(error).__name__}."]
    culprit = ""
    if count:
        position, number, index = places[count - 1]
        row = failure.inputs[number][1].events[index]
        culprit = row[0]
        words.append(f"It begins with the input at position {position} ({describe(row)}).")
        words.append(f"To go on without that input, run `fairlog set-aside {position}`.")
    else:
        words.append("No new input is to blame.")
    if error and (job := _job_in_hand(error)) and job.id != culprit:
        words.append(f"It was working on job {job.name}; `fairlog cancel {job.id}` may be enough.")
    return FairlogError(" ".join([*words, "Then start the scheduler again." if len(words) > 2 else "Nothing is lost."]))


def _job_in_hand(error: Exception) -> Job | None:
    """A job that was accepted long ago can fail `decide` once an innocent input makes room for it."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return next((job for frame in reversed(frames) if isinstance(job := frame.f_locals.get("job"), Job)), None)
