"""Logs as each released format stored them, with what was read from them then. Once released, a file never changes.

For a new format: python -m tests.stored.formats
"""

import json
import lzma
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import msgpack

from fairlog import History
from fairlog.events.address import open_log
from fairlog.events.catalog import EVENT_TYPES
from fairlog.events.embedded import FILE_NAME, EmbeddedLog
from fairlog.events.history import HistoryReader
from fairlog.events.inputs import InputRejected, InputSetAside, NodeCordoned
from fairlog.events.records import FORMAT_VERSION
from fairlog.executors.simulated import SimulatedExecutor
from fairlog.replay.scenario import run_scenario
from fairlog.replay.simulation.cluster import VirtualCluster
from tests.properties.histories import write_history
from tests.replay.check.written import job, node

HERE = Path(__file__).parent
QUERIES = (
    "SELECT type, count(*) FROM events GROUP BY ALL",
    "SELECT job_id, name, queue, namespace, state, submitted_at, started_at, finished_at FROM jobs",
    "SELECT job_id, node, cycle, leased_at, ended_at, end_reason, cpu, memory, gpu FROM leases",
    "SELECT cycle, time, victim_job_id, claimant_job_id, rule FROM preemptions",
    "SELECT count(*) FROM rejections",
)


def reading(folder):
    """The state at the end and in the middle, and the answers to the queries."""
    with History(folder) as history:
        last = history.locate().cycle
        states = [history.state(cycle=cycle) for cycle in (last // 2 + 1, last)]
        found = {
            "cycles": last,
            "jobs": [
                {job.id: [job.state, sorted(pod.node.name for pod in job.pods.values())] for job in state.jobs.values()}
                for state in states
            ],
            "finished": states[-1].finished,
            "answers": [
                [list(row.values()) for row in history.sql(f"{query} ORDER BY ALL").to_pylist()] for query in QUERIES
            ],
        }
    return json.loads(json.dumps(found, default=str))


def tags_in(folder):
    with open_log(folder) as log, closing(HistoryReader(log)) as reader:
        steps = list(reader.steps())
    inputs = [row for step in steps for _, batch in step.inputs for row in batch.events]
    return {
        row[-1] for row in inputs + [row for step in steps for row in (*step.cycle.observed, *step.cycle.decisions)]
    }


def unpack(file, scratch):
    """Each log's folder, with its expected reading."""
    for number, (stored, expected) in enumerate(msgpack.unpackb(lzma.decompress(file.read_bytes()))):
        (folder := scratch / str(number)).mkdir()
        (folder / FILE_NAME).write_bytes(stored)
        yield folder, json.loads(expected)


def _write_rare_inputs(folder):
    first = [node("a", 1), node("b", 1), job("wide", replicas=2, minimum=1), job("bad"), InputSetAside(0, 3)]
    with (
        EmbeddedLog(folder, simulated=True) as log,
        closing(VirtualCluster(log, 1000, SimulatedExecutor(), "test")) as cluster,
    ):
        for events in (first, [InputRejected("not JSON", "00"), NodeCordoned("b", drain=True)]):
            for event in events:
                cluster.publish(event)
            cluster.write()
            cluster.scheduler.run_cycle()


def _write_from_a_state(folder, scratch):
    elastic = {"name": "e", "replicas": 3, "min_replicas": 1, "speedup": [1, 1.8, 2.4], "resources": {"zpu": 1}}
    steps = [{"submit": elastic}, {"cycle": "settle"}, {"advance": "5m"}, {"submit": {"name": "late"}}, {"cycle": 1}]
    nodes = [{"name": "n", "resources": {"zpu": 4}}, {"name": "m", "resources": {"fpga": 1, "zpu": 1}}]
    run_scenario({"about": "An elastic job.", "nodes": nodes, "steps": steps}, scratch / "elastic")
    with History(scratch / "elastic") as history:
        (scratch / "export.yaml").write_text(history.export())
    run_scenario(scratch / "export.yaml", folder)


def _candidates(scratch):
    _write_rare_inputs(scratch / "rare")
    _write_from_a_state(scratch / "export", scratch)
    yield from (scratch / "rare", scratch / "export")
    for file in sorted((HERE.parent / "scenarios").glob("*/*.yaml")):
        run_scenario(file, scratch / file.stem)
        yield scratch / file.stem
    for seed in range(100):
        write_history(seed, scratch / str(seed))
        yield scratch / str(seed)


def record():
    """The fewest logs that hold every type of event between them."""
    with TemporaryDirectory() as scratch:
        tags = {folder: tags_in(folder) for folder in _candidates(Path(scratch))}
        missing, chosen = set(EVENT_TYPES), []
        while missing:
            best = max(tags, key=lambda folder: len(tags[folder] & missing))
            assert tags[best] & missing, f"no log holds {[EVENT_TYPES[tag].name for tag in missing]}"
            missing -= tags[best]
            chosen.append(((best / FILE_NAME).read_bytes(), json.dumps(reading(best))))
    (HERE / f"format-{FORMAT_VERSION}.msgpack.xz").write_bytes(lzma.compress(msgpack.packb(chosen)))


if __name__ == "__main__":
    record()
