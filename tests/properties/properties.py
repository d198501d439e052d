"""What must hold of every history. Each property raises AssertionError."""

import random
from contextlib import closing
from itertools import pairwise, zip_longest

import msgpack

from fairlog.events.catalog import typed
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.history import HistoryReader
from fairlog.replay.check import Checker
from fairlog.scheduler import snapshot
from fairlog.scheduler.apply import apply_inputs, apply_step
from fairlog.scheduler.decide import decide
from fairlog.scheduler.state import State
from tests.properties.histories import play

RESTARTS = 5  # in each history, besides those of its script


def read_steps(log):
    with closing(HistoryReader(log)) as reader:
        return list(reader.steps())


def check_script(script, folder):
    """Returns the history's steps."""
    with EmbeddedLog(folder, simulated=True) as log:
        state = play(script, log)
        steps = read_steps(log)
    nothing_is_left_that_could_run(checker_finds_nothing(steps), state)
    restarts_change_nothing(steps)
    return steps


def checker_finds_nothing(steps):
    checker = Checker()
    for step in steps:
        for finding in checker.check_step(step):
            raise AssertionError(f"{finding.invariant}: cycle {finding.cycle}, {finding.jobs}: {finding.message}")
    return checker.cluster


def nothing_is_left_that_could_run(cluster, state):
    """The checker has judged the last cycle. Here go the excuses that it would accept for a waiting job."""
    jobs = cluster.jobs.values()
    assert sorted(cluster.jobs) == sorted(state.jobs), "disagreement: the checker and the scheduler hold other jobs"
    assert not [job.id for job in jobs if job.pods], "leftover: a lease has no pod"
    assert not cluster.holders, "leftover: a hold in an empty cluster"
    assert not cluster.reservations, "leftover: a reservation in an empty cluster"
    assert not [job.id for job in jobs if job.awaits - set(cluster.jobs)], "leftover: waits for a dependency that ended"


def decides_the_same(state, steps, how):
    for step in steps:
        apply_inputs(state, step)
        again, recorded = decide(state), step.cycle.decisions
        if msgpack.packb(again) != msgpack.packb(recorded):
            pairs = zip_longest(map(typed, again), map(typed, recorded))
            new, old = next(pair for pair in pairs if msgpack.packb(pair[0]) != msgpack.packb(pair[1]))
            raise AssertionError(f"restart: {how}, cycle {step.cycle.number} decides {new}, not {old}")


def restarts_change_nothing(steps):
    """From each point, a snapshot decides up to the next. From the last, so does the state that the log gives."""
    points = sorted(random.Random(len(steps)).sample(range(len(steps)), min(len(steps), RESTARTS)))
    state, applied = State(), 0
    for point, end in pairwise([*points, len(steps)]):
        for step in steps[applied:point]:
            apply_step(state, step)
        applied = point
        restored = snapshot.restore(snapshot.dump(state))
        decides_the_same(restored, steps[point:end], f"from a snapshot of cycle {point}")
    decides_the_same(state, steps[applied:], f"from the log after cycle {applied}")
