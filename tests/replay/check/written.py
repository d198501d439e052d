"""Logs written by hand, decisions included, so that they can be wrong."""

from itertools import count

from fairlog.events.decisions import JobLeased, JobPreempted, JobsAdmitted, RoomHeld
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.inputs import Configured, JobSubmitted, NodeReported, PodEnded, PodsAdopted
from fairlog.events.log import Stream
from fairlog.events.records import FIRST_HASH, Batch, Cycle, pack_batches, pack_cycle
from fairlog.events.specs import GPU, JobSpec, Task

MINUTE = 60_000


def amounts(cpu=0, gpu=0, **others):
    return tuple(sorted((name, n * 1000) for name, n in {"cpu": cpu, GPU: gpu, **others}.items() if n))


def node(name="n", cpu=4, gpu=0, **fields):
    return NodeReported(name, amounts(cpu, gpu), **fields)


def configured(*queues, classes=None, **config):
    classes = {"high": {"priority": 10}, **(classes or {})}
    return Configured({**config, "priority_classes": classes}, queues)


def job(name, cpu=1, gpu=0, *, replicas=1, minimum=None, licence=0, task=None, depends_on=(), **fields):
    tasks = (Task("", replicas, minimum or replicas, amounts(cpu, gpu, licence=licence), **(task or {})),)
    return JobSubmitted(name, name, JobSpec(**{"tasks": tasks, **fields}).pack(), b"", depends_on=depends_on)


def running(name, cpu=1, gpu=0, *, on="n", **fields):
    return [job(name, cpu, gpu, **fields), PodsAdopted(name, ((0, on),) * fields.get("replicas", 1))]


def admitted(*names):
    return [JobsAdmitted(name, ("default",)) for name in names]


def lease(name, *nodes, first=0, index=0):
    return JobLeased(name, tuple((first + n, 0, index + n, each) for n, each in enumerate(nodes or ["n"])))


def evict(victim, claimant, rule, leases=(0,), whole=True):
    return JobPreempted(victim, leases, whole, claimant, rule)


def hold(name, *nodes):
    return RoomHeld(name, tuple((0, each) for each in nodes or ["n"]))


def ended(name, number=0, outcome="stopped"):
    return PodEnded(name, number, outcome)


def _flat(rows):
    return [each for row in rows for each in (_flat(row) if isinstance(row, list) else [row])]


class Written:
    def __init__(self, folder):
        self.log = EmbeddedLog(folder, simulated=True)
        self.now = 0
        self._numbers, self._origins, self._hash = count(1), count(), FIRST_HASH

    def cycle(self, inputs=(), decisions=(), *, after_ms=0, source="", origins=None, sender="test", age_ms=0):
        self.now += after_ms
        inputs = _flat(inputs)
        origins = origins or [next(self._origins) for _ in inputs]
        records = pack_batches([Batch(self.now - age_ms, source, origins, [sender] * len(inputs), inputs)])
        end = self.log.append(Stream.EVENTS, records)
        cycle = Cycle(next(self._numbers), self.now, end, 1, (), (), _flat(decisions))
        self._hash, parts = pack_cycle(cycle, self._hash, records)
        self.log.append(Stream.DECISIONS, parts)
