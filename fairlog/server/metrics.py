"""Prometheus metrics. All but the cycle times are read from the log at each scrape."""

import logging
import threading
from collections.abc import Iterator
from contextlib import closing

from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric, SummaryMetricFamily
from prometheus_client.registry import Collector

from fairlog.errors import FairlogError
from fairlog.events.log import Log, Stream
from fairlog.events.records import CycleAssembler, unpack_batches
from fairlog.projections import summaries
from fairlog.projections.listing import Rows, Select
from fairlog.projections.status import Status
from fairlog.replay.timeline import Timeline
from fairlog.scheduler.clock import wall_clock

RESOURCES = ("cpu", "memory", "gpu")
RETRY_S = 2.0
logger = logging.getLogger(__name__)
_WAITS = """
SELECT queue, count(started_at) AS started,
    coalesce(sum(epoch_ms(started_at) - epoch_ms(submitted_at)), 0) / 1e3 AS waited,
    epoch_ms(min(submitted_at) FILTER (state = 'queued' AND started_at IS NULL)) AS oldest_ms
FROM jobs WHERE state <> 'rejected' GROUP BY queue
"""
_PREEMPTIONS = """
SELECT queue, count(victim_queue) AS value FROM queues LEFT JOIN preemptions ON queue = victim_queue GROUP BY queue
"""


class CycleTimes:
    """A cycle records when it began. It has ended when it can be read."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self.histogram = Histogram(
            "fairlog_cycle_duration_seconds",
            "From a cycle's beginning until this server could read it.",
            buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60),
            registry=None,
        )

    def follow(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                assembler = CycleAssembler()
                with closing(self._log.reader(Stream.DECISIONS, self._log.end(Stream.DECISIONS))) as reader:
                    while not stop.is_set():
                        records, now_ms = reader.read(0.25), wall_clock()
                        for stored in assembler.feed(records):
                            self.histogram.observe(max(0, now_ms - stored.cycle.time_ms) / 1000)
            except FairlogError as error:
                logger.warning("cannot time cycles", extra={"error": str(error)})
                stop.wait(RETRY_S)


class _Scrape(Collector):
    def __init__(self, log: Log, select: Select) -> None:
        self._log, self._select, self._timeline = log, select, Timeline(log)

    def collect(self) -> Iterator[Metric]:
        yield from self._services()
        yield from self._queues()
        pools = summaries.pools(self._select)
        for name, prefix in (("capacity", ""), ("used", "used_")):
            words = f"A pool's {name} cores, bytes and devices."
            yield _gauge(f"pool_{name}", words, _by_resource(pools, prefix), "pool", "resource")
        nodes = self._select("SELECT pool, state, count(*) AS value FROM nodes GROUP BY ALL", {})
        yield _gauge("nodes", "Nodes that are ready, cordoned or silent.", nodes, "pool", "state")

    def _services(self) -> Iterator[Metric]:
        log, last = self._log, self._timeline.last
        read = last.events_end if last else 0
        unread = max(0, log.end(Stream.EVENTS) - read)
        oldest_ms = unpack_batches(read, log.fetch(read))[0].time_ms if unread else self._timeline.now_ms
        yield CounterMetricFamily("fairlog_cycles", "Cycles so far.", last.number if last else 0)
        yield GaugeMetricFamily("fairlog_scheduler_up", "1 if a scheduler runs.", log.has_scheduler())
        yield GaugeMetricFamily("fairlog_scheduler_lag_records", "Records that no cycle has read.", unread)
        age = max(0, self._timeline.now_ms - oldest_ms) / 1000
        yield GaugeMetricFamily("fairlog_scheduler_lag_seconds", "The age of the oldest of those.", age)
        lag = sum(each.lag or 0 for each in Status(log).of("ingester"))
        yield GaugeMetricFamily("fairlog_ingester_lag_messages", "On Kafka, messages not yet ingested.", lag)

    def _queues(self) -> Iterator[Metric]:
        queues = summaries.queues(self._select)
        shares = [share for queue in queues for share in queue["shares"]]
        for name, words in {
            "share": "The largest fraction of any of the pool's resources that a queue uses.",
            "fair_share": "The share that weights and demand entitle a queue to.",
            "under_guarantee": "1 if a queue uses less than it is guaranteed, and wants more.",
        }.items():
            yield _gauge(f"queue_{name}", words, [row | {"value": row[name]} for row in shares], "pool", "queue")
        for name, prefix, verb in (("used", "", "uses"), ("demand", "demand_", "wants")):
            words = f"The cores, bytes and devices that a queue {verb}."
            yield _gauge(f"queue_{name}", words, _by_resource(shares, prefix), "pool", "queue", "resource")
        states = ("pending", "queued", "running")
        counts = [row | {"state": state, "value": row[state]} for row in queues for state in states]
        yield _gauge("queue_jobs", "Unfinished jobs in a queue and those below it.", counts, "queue", "state")
        waits, now_ms = self._select(_WAITS, {}), self._timeline.now_ms
        oldest = [row | {"value": 0 if (ms := row["oldest_ms"]) is None else (now_ms - ms) / 1000} for row in waits]
        yield _gauge("queue_oldest_wait_seconds", "The age of the oldest queued job never started.", oldest, "queue")
        waited = SummaryMetricFamily("fairlog_queue_wait_seconds", "From submission to first start.", labels=["queue"])
        for row in waits:
            waited.add_metric([row["queue"]], row["started"], row["waited"])
        yield waited
        preempted = CounterMetricFamily("fairlog_queue_preemptions", "Suffered by a queue's jobs.", labels=["queue"])
        for row in self._select(_PREEMPTIONS, {}):
            preempted.add_metric([row["queue"]], row["value"])
        yield preempted


def scrape(log: Log, select: Select, cycle_times: CycleTimes) -> bytes:
    registry = CollectorRegistry()
    registry.register(cycle_times.histogram)
    registry.register(_Scrape(log, select))
    return generate_latest(registry)


def _by_resource(rows: Rows, prefix: str) -> Rows:
    return [row | {"resource": name, "value": row[prefix + name]} for row in rows for name in RESOURCES]


def _gauge(name: str, words: str, rows: Rows, *labels: str) -> Metric:
    gauge = GaugeMetricFamily(f"fairlog_{name}", words, labels=labels)
    for row in rows:
        gauge.add_metric([row[label] for label in labels], float(row["value"] or 0))
    return gauge
