"""Each stated limit, passed by a plain Kafka producer."""

import json

import msgpack
from confluent_kafka import Producer

from fairlog.events.inputs import InputRejected
from fairlog.events.requests import limits
from fairlog.ingester.service import serve
from tests.support.broker import QUIET
from tests.support.command_line import children_with
from tests.support.logs import inputs, job_names
from tests.support.services import serving
from tests.support.tools import eventually

JOB = {"type": "job_submitted", "command": ["true"]}
MEMORY_CAP = 450_000_000


def job(**keys):
    return json.dumps(JOB | keys).encode()


def names(count, value):
    return {f"k{number}": value for number in range(count)}


def past_each_limit():
    """A message, and words of its rejection."""
    yield b" " * (limits.MESSAGE_BYTES + 1), "limit is 4000000"
    yield b"[" * 1_000_000, "nest"
    yield b"\x91" * 1_000_000, "within the limits"
    yield job(labels={"a": json.loads("[" * 100 + "]" * 100)}), "labels|nest"
    yield b"[%b]" % b",".join([b"{}"] * (limits.MESSAGE_EVENTS + 1)), "100000"
    yield msgpack.packb([{}] * (limits.MESSAGE_EVENTS + 1)), "within the limits"
    yield job(replicas=limits.PODS + 1), "100000"
    yield job(tasks=[{"name": name, "replicas": limits.PODS // 2 + 1} for name in "ab"]), "100000"
    yield job(count=limits.ARRAY_SIZE + 1), "100000"
    yield json.dumps([JOB | {"count": limits.ARRAY_SIZE}] * 1_000).encode(), "100000"
    yield job(count=limits.ARRAY_SIZE, env={"A": "x" * 100_000}), "64"
    yield job(tasks=[{"name": name} for name in names(limits.ENTRIES + 1, 1)]), "256"
    yield job(labels=names(limits.ENTRIES + 1, "v")), "256"
    yield job(resources=names(limits.RESOURCES + 1, 1)), "64"
    yield job(command=["x"] * (limits.LONG_LIST + 1)), "10000"
    yield job(max_retries=limits.RETRIES + 1), "10000"
    yield job(name="x" * (limits.NAME_CHARS + 1)), "253"
    yield job(command=["x" * (limits.TEXT_CHARS + 1)]), "131071"
    yield job(command=["x" * 100_000] * 5), "490000"
    yield job(time_limit=limits.DURATION_MS), "100 years"


def send(log, codec, values):
    """Each in a batch of its own."""
    settings = {"compression.type": codec, "message.max.bytes": 10**9, "batch.num.messages": 1}
    producer = Producer(QUIET | {"bootstrap.servers": log.cluster.servers, **settings})
    for value in values:
        producer.produce(log.cluster.name("inbox"), value, partition=0)
    assert producer.flush(60) == 0


def ingested(log):
    """The reasons of the rejections before a good job, and the most memory that the ingester was seen to take."""
    send(log, "none", [job(name="behind")])
    sizes = []

    def is_through():
        sizes.extend(app.memory_info().rss for app in children_with(log.address))
        return job_names(log) == ["behind"]

    with serving(serve, log):
        eventually(is_through, 400)
    return [event.reason for event in inputs(log) if isinstance(event, InputRejected)], max(sizes)


def test_past_a_limit_is_one_rejection_with_the_reason_in_bounded_memory(log):
    cases = list(past_each_limit())
    cases += [(b" " * (limits.MESSAGE_BYTES - 1) + b"1", "expected an event")] * 150  # 600 MB, in a few kB
    send(log, "zstd", [value for value, _ in cases])
    for codec in ("gzip", "lz4", "zstd"):
        send(log, codec, [bytes(limits.KAFKA_BATCH_BYTES + 1)])
        cases.append((b"", "does not unpack within"))
    reasons, memory = ingested(log)
    unexplained = [
        (reason, words)
        for reason, (_, words) in zip(reasons, cases, strict=True)
        if not any(each in reason.replace(",", "") for each in words.split("|"))
    ]
    assert unexplained == []
    assert memory < MEMORY_CAP
