"""Each fault is a function of the rig. It leaves every process started, though not yet recovered."""

import os
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from fairlog.projections.manifest import folder_of
from fairlog.scheduler import snapshot
from fairlog.scheduler.follower import Follower
from tests.faults.rig import PATIENCE_S, REAL_NODE
from tests.support.broker import QUIET
from tests.support.command_line import FAIRLOG
from tests.support.tools import eventually

DAY_S = 86_400


def kill_service(rig):
    service = rig.random.choice(rig.named(""))
    service.kill()
    service.start()


def kill_leader(rig):
    (leader := rig.leader()).kill()
    leader.start()


def stop_service(rig):
    service = rig.random.choice(rig.named(""))
    service.stop()
    service.start()


def freeze_leader(rig):
    """Until another has been elected and has written."""
    (leader := rig.leader()).process.send_signal(signal.SIGSTOP)
    (other,) = (each for each in rig.named("scheduler") if each is not leader)
    rig.despite_outages(other.leads)
    rig.await_history(lambda: True)
    cycles = len(rig.ledger.times_ms)
    rig.await_history(lambda: len(rig.ledger.times_ms) > cycles)
    said = len(leader.messages())
    leader.process.send_signal(signal.SIGCONT)
    rig.despite_outages(lambda: "standing again" in leader.messages()[said:] or not leader.leads())


def restart_executor(rig):
    """While one of its jobs runs."""
    executor, started = rig.services["executor-real"], rig.runs.read_text().count("real")
    rig.despite_outages(lambda: rig.runs.read_text().count("real") > started)
    rig.random.choice([executor.kill, executor.stop])()
    executor.start()


def _jump_clock(rig, sign):
    seconds = sign * rig.random.choice([7_200, DAY_S, 30 * DAY_S])
    for service in (rig.leader(), rig.services["executor-real"], rig.random.choice(rig.named(""))):
        if "scheduler" not in service.name or "standing by" in service.messages():  # see `Service.start`
            service.shift_clock(seconds)


def jump_clocks_forward(rig):
    _jump_clock(rig, 1)


def jump_clocks_back(rig):
    _jump_clock(rig, -1)


def repeat_messages(rig):
    rig.load.repeat()


def reorder_messages(rig):
    rig.load.reorder()


def corrupt_messages(rig):
    rig.load.corrupt()


def kill_partition_leader(rig):
    cluster = rig.log.cluster
    topic = cluster.name(rig.random.choice(["inbox", "control", "events", "decisions"]))

    def leader_of():
        admin = AdminClient(QUIET | {"bootstrap.servers": cluster.servers})  # an old one would ask the dead
        with suppress(KafkaException):
            return [p.leader for p in admin.list_topics(topic, 1).topics[topic].partitions.values()][:1]

    def is_led_by_another():
        return leader_of() not in (None, [], [-1], [number])

    eventually(lambda: all(node.ready() for node in rig.brokers.nodes), PATIENCE_S)
    (number,) = eventually(lambda: (found := leader_of()) != [-1] and found, PATIENCE_S)
    (node := rig.brokers.nodes[number]).kill()
    eventually(is_led_by_another, PATIENCE_S)
    node.start()


def stop_all_brokers(rig):
    rig.brokers.kill()
    time.sleep(rig.outage_s)
    rig.brokers.start()


def kill_writer_in_mid_append(rig):
    """It is frozen again and again, until it is caught holding the log's write lock."""
    command = [sys.executable, "-m", "tests.faults.writer", f"large-{rig.random.getrandbits(48)}"]
    writer = rig.cli.start(program=command)
    eventually(writer.said, PATIENCE_S)

    def is_caught():
        writer.send_signal(signal.SIGCONT)
        time.sleep(rig.random.random() / 200)
        writer.send_signal(signal.SIGSTOP)
        with closing(sqlite3.connect(f"{rig.address}/log.sqlite", timeout=1)) as db:
            try:
                db.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError:
                return True

    eventually(is_caught, PATIENCE_S)
    writer.kill()
    writer.wait()
    rig.load.acknowledged.update(writer.said().split("\n")[:-1])


def fill_disk(rig):
    """No service can write to any file. A limit on file sizes does that without the right to mount a small disk."""
    services = [each for each in rig.named("") if each.name != "executor-light"]
    for service in services:
        rig.despite_outages(service.messages)
    _, unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
    for service in services:
        psutil.Process(service.process.pid).rlimit(resource.RLIMIT_FSIZE, (0, unlimited))
    submit = ["sh", "-c", 'ulimit -f 0; exec "$@"', "-", *FAIRLOG, "submit", "--", "true"]
    refused = subprocess.run(submit, env=rig.cli.env, capture_output=True, text=True, timeout=PATIENCE_S)
    assert refused.returncode == 1, refused.stderr
    assert "Traceback" not in refused.stderr
    time.sleep(1.5)
    rig.check_alive()
    for service in services:
        psutil.Process(service.process.pid).rlimit(resource.RLIMIT_FSIZE, (unlimited, unlimited))


def run_two_ups(rig):
    """They take the real executor's place. The one that won is killed, and the other carries on."""
    (executor := rig.services["executor-real"]).stop()
    ups = [rig.cli.start("up", *REAL_NODE) for _ in range(2)]
    eventually(lambda: any("standing by until" in up.said() for up in ups), PATIENCE_S)
    first, second = sorted(ups, key=lambda up: "standing by until" in up.said())
    eventually(lambda: "the node is ready" in first.said(), PATIENCE_S)
    os.killpg(first.pid, signal.SIGKILL)
    eventually(lambda: "the node is ready" in second.said(), PATIENCE_S)
    second.terminate()
    assert second.wait(PATIENCE_S) == 0, second.said()
    executor.start()


def _damage(rig, file):
    with suppress(FileNotFoundError):
        content = file.read_bytes()
        place = rig.random.randrange(len(content) + 1)
        flipped = content[:place] + bytes(byte ^ 0xFF for byte in content[place : place + 64]) + content[place + 64 :]
        file.write_bytes(rig.random.choice([content[:place], flipped, b""]))


def damage_snapshot(rig):
    with closing(Follower(rig.log)) as follower:
        snapshot.save(rig.log, follower.catch_up(), follower.cursor)
    _damage(rig, max(rig.log.cache_dir.glob("snapshots/*.snapshot")))
    kill_leader(rig)


def damage_projection(rig):
    files = eventually(lambda: sorted(file for file in folder_of(rig.log).rglob("*") if file.is_file()), PATIENCE_S)
    for file in rig.random.sample(files, len(files) // 4 + 1):
        _damage(rig, file)


# How many of each there are in a hundred.
ON_EITHER = {
    kill_service: 24,
    kill_leader: 6,
    stop_service: 6,
    restart_executor: 6,
    jump_clocks_forward: 8,
    jump_clocks_back: 8,
    repeat_messages: 10,
    reorder_messages: 10,
}
ON_KAFKA = ON_EITHER | {corrupt_messages: 12, freeze_leader: 5, kill_partition_leader: 4, stop_all_brokers: 1}
ON_EMBEDDED = ON_EITHER | {
    kill_writer_in_mid_append: 5,
    fill_disk: 5,
    run_two_ups: 2,
    damage_snapshot: 5,
    damage_projection: 5,
}
