"""Thirty hours on two nodes of four GPUs, with every decision written out, so that answers can be worked out on paper.

job      queue  user  GPUs  submitted  leases, in hours
long     b      ann   4     0          n1 from 0, and still runs
elastic  b      bob   2-4   0          n2: two GPUs 0-23 and two more 2-7; preempted at 6 and 22, and still waits
urgent   a      cat   2     4          n2 7-9
big      a      cat   4     10         n2 23-26
small    b      bob   1     12         n2 12-14, failed
"""

from datetime import datetime, timedelta

from fairlog.events.decisions import JobEnded, JobsWaiting, RequestRefused
from fairlog.events.inputs import InputRejected, JobsReprioritized, PodEnded, PodStarted
from fairlog.events.specs import GPU, Selector, pack_payload
from fairlog.projections.moments import to_ms
from tests.replay.check.written import Written, admitted, amounts, configured, ended, evict, hold, job, lease, node

HOUR = 3_600_000
START = datetime(2026, 3, 1)
SECRET = "hunter2-in-the-environment"


def hour(number):
    return START + timedelta(hours=number)


def gpu_node(name, model):
    return node(name, cpu=16, gpu=4, labels=(("nvidia.com/gpu.product", model),))


def short(name, gpus):
    return JobsWaiting(name, "room", GPU, gpus * 1000, "default")


def succeeds(name):
    return [PodEnded(name, 0, "succeeded", 0)], [JobEnded(name, "succeeded")]


def cycles():
    """Hour, sender, inputs and decisions."""
    queues = {"name": "lab"}, {"name": "a", "parent": "lab", "guarantee": amounts(gpu=4)}, {"name": "b"}
    payload = pack_payload({"command": ["train"], "env": {"TOKEN": SECRET}})
    long = job("long", gpu=4, queue="b")._replace(labels=(("project", "x"),), payload=payload, job_set="nightly")
    elastic = job("elastic", gpu=1, replicas=4, minimum=2, queue="b")
    urgent = job("urgent", gpu=2, queue="a", time_limit_ms=12 * HOUR)
    refused = [job("lost", queue="nowhere"), InputRejected("the message is empty", "e3b0"), job("long")]
    return [
        (0, "ops", [configured(*queues), gpu_node("n1", "A100"), gpu_node("n2", "T4")], []),
        (0, "ann", [long], [admitted("long"), lease("long", "n1")]),
        (0, "bob", [PodStarted("long", 0), elastic], [admitted("elastic"), lease("elastic", "n2", "n2")]),
        (2, "bob", [], [lease("elastic", "n2", first=2, index=2), lease("elastic", "n2", first=3, index=3)]),
        (4, "cat", [urgent], [admitted("urgent"), short("urgent", 2)]),
        (6, "cat", [], [evict("elastic", "urgent", "guarantee", (2, 3), whole=False), hold("urgent", "n2")]),
        (7, "n2", [ended("elastic", 2), ended("elastic", 3)], [lease("urgent", "n2")]),
        (9, "n2", *succeeds("urgent")),
        (10, "cat", [job("big", gpu=4, queue="a")], [admitted("big"), short("big", 2)]),
        (12, "bob", [job("small", gpu=1, queue="b")], [admitted("small"), lease("small", "n2")]),
        (14, "n2", [PodEnded("small", 0, "failed", 3)], [JobEnded("small", "failed", "exit code 3")]),
        (20, "ops", [], [JobsWaiting("big", "rate_cap")]),
        (21.5, "ops", [configured({"name": "lab", "weight": (3, 1)}, {"name": "b", "weight": (1, 2)})], []),
        (22, "ops", [], [evict("elastic", "big", "fair_share", (0, 1)), hold("big", "n2")]),
        (23, "n2", [ended("elastic", 0), ended("elastic", 1)], [lease("big", "n2"), short("elastic", 2)]),
        (26, "n2", succeeds("big")[0], [succeeds("big")[1], JobsWaiting("elastic", "queue_cordoned", subject="b")]),
        (28, "bob", [JobsReprioritized(Selector(("elastic",)), 5)], []),
        (30, "dan", refused, [RequestRefused("", 0, each, "") for each in ("rejected", "invalid", "duplicate")]),
    ]


def tell(written, part=slice(None)):
    for number, sender, inputs, decisions in cycles()[part]:
        written.cycle(inputs, decisions, after_ms=to_ms(hour(number)) - written.now, sender=sender)
    return written


def story(folder, part=slice(None)):
    return tell(Written(folder), part)
