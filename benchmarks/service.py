"""From a producer to a lease, through real services in their own processes. Wall time."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory

from confluent_kafka import Producer

import fairlog
from benchmarks.harness import heading, row
from fairlog.events.address import open_log
from fairlog.events.catalog import tag_of
from fairlog.events.decisions import JobLeased
from fairlog.events.log import Stream
from fairlog.events.records import CycleAssembler
from tests.support.broker import Cluster, fresh_address

LEASED = tag_of(JobLeased)
PATIENCE_S = 120


class Leases:
    """Counts them as `decisions` grows."""

    def __init__(self, log):
        self._reader, self._cycles, self.count = log.reader(Stream.DECISIONS), CycleAssembler(), 0

    def wait_for(self, count):
        give_up = time.monotonic() + PATIENCE_S
        while self.count < count:
            assert time.monotonic() < give_up, f"only {self.count} of {count} jobs were leased"
            for stored in self._cycles.feed(self._reader.read(1)):
                self.count += sum(decision[-1] == LEASED for decision in stored.cycle.decisions)

    def close(self):
        self._reader.close()


@contextmanager
def running(address):
    """The services, with nodes that have room for every job. No executor starts the pods."""
    with ExitStack() as stack:
        log = stack.enter_context(open_log(address, create=True))
        for name in ("scheduler", "ingester") if address.startswith("kafka://") else ("scheduler",):
            command = [sys.executable, "-m", "fairlog", "run", name, "--log", address]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
        client = stack.enter_context(fairlog.Client(address, confirm=False))
        client.publish(*({"type": "node_reported", "name": f"n{i}", "resources": {"cpu": 512}} for i in range(1_000)))
        leases = stack.enter_context(closing(Leases(log)))
        client.submit(_job(0))
        leases.wait_for(1)
        yield client, leases


def _job(number):
    return {"name": f"job-{number}", "command": ["echo", str(number)], "resources": {"cpu": 1, "memory": 0}}


def _latency(submit, leases):
    taken = []
    for number in range(300):
        time.sleep(0.013)
        start = time.perf_counter()
        submit([_job(number)])
        leases.wait_for(leases.count + 1)
        taken.append(1000 * (time.perf_counter() - start))
    percentiles = quantiles(taken, n=100)
    return f"{percentiles[49]:.0f} / {percentiles[98]:.0f} ms"


def _throughput(submit, leases, jobs, batch):
    start, before = time.perf_counter(), leases.count
    for first in range(0, jobs, batch):
        submit([_job(number) for number in range(first, first + batch)])
    leases.wait_for(before + jobs)
    return f"{jobs / (time.perf_counter() - start):,.0f} jobs a second"


def report():
    heading("From producer to lease", "What", "Result")
    with TemporaryDirectory() as folder:
        with running(str(Path(folder, "log"))) as (client, leases):
            row("Embedded, idle: median / 99th percentile", _latency(client.submit, leases))
            row("Embedded, in batches of 100", _throughput(client.submit, leases, 200_000, 100))
            row("Embedded, one by one", _throughput(client.submit, leases, 15_000, 1))
        with Cluster(Path(folder)) as broker, running(address := fresh_address(broker.servers)) as (_, leases):
            producer = Producer({"bootstrap.servers": broker.servers, "enable.idempotence": True})
            topic = f"{address.rsplit('/', 1)[1]}.inbox"

            def produce(jobs):
                producer.produce(topic, json.dumps({"type": "job_submitted", **jobs[0]}), key=jobs[0]["name"])
                producer.poll(0)

            _throughput(produce, leases, 20_000, 1)  # the broker's code is compiled as it runs
            row("Kafka, idle: median / 99th percentile", _latency(produce, leases))
            row("Kafka, one job a record", _throughput(produce, leases, 80_000, 1))
            producer.flush()
