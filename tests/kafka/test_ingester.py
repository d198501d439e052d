"""The Faust app loses nothing, whichever way a batch goes wrong."""

import json
import os
import subprocess
import sys
import threading

import pytest
from confluent_kafka import Producer

from fairlog.errors import BadInput, LogUnavailable
from fairlog.events.address import open_log
from fairlog.events.inputs import InputRejected
from fairlog.events.kafka.groups import ingester_group, members, source_ids
from fairlog.events.log import Stream
from fairlog.events.records import Heartbeat
from fairlog.ingester import service
from fairlog.ingester.service import serve
from tests.support.admin import delete_topic
from tests.support.broker import QUIET
from tests.support.logs import inputs, job_names, read_all
from tests.support.services import serving
from tests.support.tools import eventually


def job(name, **keys):
    return json.dumps({"type": "job_submitted", "name": name, "command": ["true"], **keys}).encode()


def submit(log, count, prefix="job"):
    names = [f"{prefix}-{number}" for number in range(count)]
    log.produce(Stream.INBOX, [(name, job(name)) for name in names])
    return sorted(names)


FAULTY_APP = """
import asyncio, itertools, os, signal, sys, time
from fairlog.errors import LogUnavailable
from fairlog.ingester import faust_app
append, calls = faust_app.KafkaLog.append, itertools.count(1)
def faulty(*arguments):
    if next(calls) != {number}:
        return append(*arguments)
    time.sleep(0.2)  # for a commit or two
    {fault}
faust_app.KafkaLog.append, faust_app.BATCH_MESSAGES, faust_app.COMMIT_S = faulty, 100, 0.05
asyncio.run(faust_app.main(sys.argv[1]))
"""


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


def test_however_a_batch_goes_wrong_it_is_read_again(log, monkeypatch):
    names = submit(log, 1500)
    for number, fault, reason in [
        (1, "1 / 0", "ZeroDivisionError"),  # the first batch of a new group
        (3, "1 / 0", "ZeroDivisionError"),
        (3, "raise LogUnavailable('no broker')", "no broker"),
        (3, "os.kill(os.getpid(), signal.SIGTERM); time.sleep(60)", "exit code 0"),  # stopped in mid-batch
    ]:
        before = len(job_names(log))
        with monkeypatch.context() as patch, pytest.raises(LogUnavailable, match=reason):
            patch.setattr(service, "COMMAND", [sys.executable, "-c", FAULTY_APP.format(number=number, fault=fault)])
            serve(log, threading.Event())
        assert number - 1 <= len(job_names(log)) - before <= 100 * (number - 1)
    with serving(serve, log):
        eventually(lambda: job_names(log) == names)


def test_ingesters_that_join_and_leave_lose_nothing(log):
    names = []

    def working():
        return sum(given for _, given in members(log.cluster, ingester_group(log.cluster, source_ids(log.cluster))))

    def submit_until(count):
        eventually(lambda: names.extend(submit(log, 50, f"round-{len(names)}")) or working() == count)

    with serving(serve, log):
        submit_until(1)
        with serving(serve, log):
            submit_until(2)
        submit_until(1)
        eventually(lambda: job_names(log) == sorted(names))


def test_an_inbox_created_again_is_no_repeat_of_the_old_one(log):
    names = submit(log, 30, "old")
    with pytest.raises(LogUnavailable), serving(serve, log) as running:
        eventually(lambda: job_names(log) == names)
        delete_topic(log, "inbox")
        with open_log(log.address, create=True) as again:
            names += submit(again, 60, "new")
        running.exception(60)
    with serving(serve, log):
        eventually(lambda: len(job_names(log)) >= 90)
    assert job_names(log) == sorted(names)


NOT_UTF8_HEADER = """
import aiokafka, asyncio, sys
class Name(str):
    encode = lambda *_: b"\\xff"
async def send(servers, topic, value):
    async with aiokafka.AIOKafkaProducer(bootstrap_servers=servers) as producer:
        await producer.send_and_wait(topic, value.encode(), partition=0, headers=[(Name("x"), b"")])
asyncio.run(send(*sys.argv[1:]))
"""


def test_every_codec_is_read_and_each_piece_of_garbage_is_one_rejection(log):
    codecs = ["gzip", "lz4", "none", "snappy", "zstd"]
    inbox = log.cluster.name("inbox")
    command = [sys.executable, "-c", NOT_UTF8_HEADER, log.cluster.servers, inbox, job("unreadable")]
    subprocess.run(command, env=os.environ | {"AIOKAFKA_NO_EXTENSIONS": "1"}, check=True)
    for codec in codecs:
        producer = Producer(QUIET | {"bootstrap.servers": log.cluster.servers, "compression.type": codec})
        producer.produce(inbox, None, partition=0)
        producer.produce(inbox, b"\xff\x00", key=b"\xff", partition=0, headers=[("note", b"\xff"), ("empty", None)])
        producer.produce(inbox, job(codec, command=["echo", "packs well " * 500]), partition=0)
        assert producer.flush(30) == 0
    with serving(serve, log):
        eventually(lambda: job_names(log) == codecs)
    assert [isinstance(event, InputRejected) for event in inputs(log)] == [True] + [True, True, False] * len(codecs)


def test_only_a_committed_transaction_takes_effect(log):
    inbox = log.cluster.name("inbox")
    producer = Producer(QUIET | {"bootstrap.servers": log.cluster.servers, "transactional.id": inbox})
    producer.init_transactions(60)

    def send(name, end):
        producer.begin_transaction()
        producer.produce(inbox, job(name), partition=0)
        assert producer.flush(30) == 0
        end(60)

    send("aborted-before", producer.abort_transaction)
    send("first", producer.commit_transaction)
    with serving(serve, log):
        eventually(lambda: "first" in job_names(log))
        send("aborted-meanwhile", producer.abort_transaction)
        send("second", producer.commit_transaction)
        eventually(lambda: "second" in job_names(log))
    assert job_names(log) == ["first", "second"]


def test_the_embedded_log_has_no_ingester(tmp_path):
    with open_log(tmp_path, create=True) as log, pytest.raises(BadInput, match="needs no ingester"):
        serve(log, threading.Event())
