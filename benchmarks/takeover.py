"""From a signal to the leader until the standby has committed a cycle, with many jobs waiting. Wall time, on Kafka."""

import json
import os
import signal
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.harness import duration, heading, row
from fairlog.events.address import open_log
from fairlog.events.catalog import tag_of
from fairlog.events.decisions import RequestRefused
from fairlog.events.log import Stream
from fairlog.events.records import CycleAssembler, pack_batches
from fairlog.ingester.ingest import Message, ingest, now_ms
from tests.support.broker import Cluster, fresh_address
from tests.support.command_line import CommandLine
from tests.support.tools import eventually

NODES, QUEUES, SHAPES = 1_000, 10, 10
NODE_CPUS = 64
ROUNDS = 2
PATIENCE_S = 600


class Feed:
    """Ingests for itself, so that only the schedulers are timed."""

    def __init__(self, log):
        self._log, self._sent, self._read = log, 0, 0
        self._decisions, self._cycles = log.reader(Stream.DECISIONS), CycleAssembler()

    def send(self, stream, events):
        self._sent += 1
        [batches] = ingest([Message(stream, "benchmark", self._sent, json.dumps(events).encode())], now_ms())
        self._end = self._log.append(Stream.EVENTS, pack_batches(batches))

    def await_cycle(self):
        while self._read < self._end:
            for stored in self._cycles.feed(self._decisions.read(1)):
                assert tag_of(RequestRefused) not in {each[-1] for each in stored.cycle.decisions}
                self._read = stored.cycle.events_end

    def close(self):
        self._decisions.close()


def _jobs(queue, cpus, count):
    return {"type": "job_submitted", "command": ["true"], "queue": queue, "resources": {"cpu": cpus}, "count": count}


def _fill(feed, waiting):
    queues = [f"q{number}" for number in range(QUEUES)]
    nodes = [{"type": "node_reported", "name": f"n{n}", "resources": {"cpu": NODE_CPUS}} for n in range(NODES)]
    config = {"type": "configured", "config": {"start_timeout": "1d"}, "queues": [{"name": name} for name in queues]}
    feed.send(Stream.CONTROL, [config, *nodes])
    feed.send(Stream.INBOX, [_jobs(queue, 8, NODES * NODE_CPUS // 8 // QUEUES) for queue in queues])
    feed.await_cycle()
    for queue in queues:
        feed.send(Stream.INBOX, [_jobs(queue, 8 + shape, waiting // QUEUES // SHAPES) for shape in range(SHAPES)])
    feed.await_cycle()


def _await_rest(scheduler):
    eventually(lambda: "standing by" in scheduler.said(), PATIENCE_S)
    eventually(lambda: psutil.Process(scheduler.pid).cpu_percent(2) < 5, PATIENCE_S)


def report(waiting=1_000_000):
    heading(
        f"Take-over with {waiting:,} jobs waiting", "The leader gets", "Elected after", "First cycle after", "Target"
    )
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        address = fresh_address(stack.enter_context(Cluster(folder / "kafka")).servers)
        cli = stack.enter_context(CommandLine(address, folder, XDG_CACHE_HOME=str(folder / "cache")))
        feed = stack.enter_context(closing(Feed(stack.enter_context(open_log(address, create=True)))))
        leader = cli.start("run", "scheduler")
        eventually(lambda: "leading" in leader.said())
        standby = cli.start("run", "scheduler")
        _fill(feed, waiting)
        for number, target_s in [(signal.SIGKILL, 8), (signal.SIGTERM, 2)] * ROUNDS:
            _await_rest(leader)
            _await_rest(standby)
            start = time.perf_counter()
            os.kill(leader.pid, number)
            eventually(lambda: "leading" in standby.said())  # noqa: B023
            elected_s = time.perf_counter() - start
            feed.send(Stream.INBOX, _jobs("q0", 8, 1))
            feed.await_cycle()
            row(number.name, duration(elected_s), duration(time.perf_counter() - start), duration(target_s))
            leader.wait()
            leader, standby = standby, cli.start("run", "scheduler")


if __name__ == "__main__":
    report(*map(int, sys.argv[1:]))
