"""The Faust app loses nothing, whichever way a batch goes wrong."""

import json
import threading
import time

import pytest
from confluent_kafka import Producer

from fairlog.errors import BadInput, LogUnavailable
from fairlog.events.address import open_log
from fairlog.events.inputs import InputRejected
from fairlog.events.log import Stream
from fairlog.events.records import Heartbeat
from fairlog.ingester import faust_app
from fairlog.ingester.faust_app import serve
from tests.support.logs import inputs, job_names, read_all
from tests.support.services import serving
from tests.support.tools import eventually


def job(name, **keys):
    return json.dumps({"type": "job_submitted", "name": name, "command": ["true"], **keys}).encode()


def submit(log, count, prefix="job"):
    names = [f"{prefix}-{number}" for number in range(count)]
    log.produce(Stream.INBOX, [(name, job(name)) for name in names])
    return sorted(names)


def on_append(monkeypatch, log, number, fault):
    """Calls `fault` in place of that one append."""
    append, calls = log.append, iter(range(1, 10**9))
    monkeypatch.setattr(log, "append", lambda *args: fault() if next(calls) == number else append(*args))
    monkeypatch.setattr(faust_app, "BATCH_MESSAGES", 100)
    monkeypatch.setattr(faust_app, "RETRY_S", 0.05)


def test_many_messages_share_a_record_and_a_restart_repeats_none(log):
    names = submit(log, 2000)
    log.append(Stream.CONTROL, [Heartbeat("executor", 1).pack()])
    with serving(serve, log):
        eventually(lambda: job_names(log) == names)
    records = log.end(Stream.EVENTS)
    assert records < 200
    assert len(inputs(log)) == 2000
    with serving(serve, log):
        submit(log, 1, "later")
        eventually(lambda: "later-0" in job_names(log))
    [(_, record)] = read_all(log, Stream.EVENTS, records)
    assert b"job-" not in record


@pytest.mark.parametrize("batch", [1, 4], ids=["the first batch of a new group", "a later batch"])
def test_an_exception_ends_the_service_and_its_batch_is_read_again(log, monkeypatch, batch):
    names = submit(log, 1000)
    on_append(monkeypatch, log, batch, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError), serving(serve, log) as service:
        service.exception(60)
    assert len(job_names(log)) <= 100 * (batch - 1)
    with serving(serve, log):
        eventually(lambda: job_names(log) == names)


def test_a_stop_in_the_middle_of_a_batch_acknowledges_none_of_it(log, monkeypatch):
    names, stop = submit(log, 1000), threading.Event()

    def stop_and_store_nothing():
        stop.set()
        time.sleep(0.5)
        raise LogUnavailable("stopped first")

    on_append(monkeypatch, log, 3, stop_and_store_nothing)
    with serving(serve, log, stop) as service:
        service.result(60)
    assert job_names(log) != names
    with serving(serve, log):
        eventually(lambda: job_names(log) == names)


def test_a_failed_write_is_made_again(log, monkeypatch):
    def refuse():
        raise LogUnavailable("no broker")

    names = submit(log, 1000)
    on_append(monkeypatch, log, 3, refuse)
    with serving(serve, log):
        eventually(lambda: job_names(log) == names)


def test_ingesters_that_join_and_leave_lose_nothing(log):
    names = []

    def submit_for(seconds):
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            names.extend(submit(log, 20, f"round-{len(names)}"))
            time.sleep(0.02)

    with serving(serve, log), open_log(log.address) as other:
        submit_for(0.5)
        with serving(serve, other):
            submit_for(2)
        submit_for(0.5)
        eventually(lambda: job_names(log) == sorted(names))


def test_an_inbox_created_again_is_no_repeat_of_the_old_one(log):
    names = submit(log, 30, "old")
    with serving(serve, log):
        eventually(lambda: job_names(log) == names)
        for reply in log.cluster.admin.delete_topics([log.cluster.name("inbox")]).values():
            reply.result()
        eventually(lambda: log.cluster.name("inbox") not in log.cluster.admin.list_topics(timeout=10).topics)
        with open_log(log.address, create=True) as again:
            names += submit(again, 60, "new")
        eventually(lambda: job_names(log) == sorted(names))


def test_every_codec_is_read_and_each_piece_of_garbage_is_one_rejection(log):
    codecs = ["gzip", "lz4", "none", "snappy", "zstd"]
    inbox = log.cluster.name("inbox")
    for codec in codecs:
        producer = Producer({"bootstrap.servers": log.cluster.servers, "compression.type": codec})
        producer.produce(inbox, None, partition=0)
        producer.produce(inbox, b"\xff\x00", key=b"\xff", partition=0, headers=[("note", b"\xff"), ("empty", None)])
        producer.produce(inbox, job(codec, command=["echo", "packs well " * 500]), partition=0)
        assert producer.flush(30) == 0
    with serving(serve, log):
        eventually(lambda: job_names(log) == codecs)
    assert [isinstance(event, InputRejected) for event in inputs(log)] == [True, True, False] * len(codecs)


def test_the_embedded_log_has_no_ingester(tmp_path):
    with open_log(tmp_path, create=True) as log, pytest.raises(BadInput, match="needs no ingester"):
        serve(log, threading.Event())
