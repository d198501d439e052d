"""Snapshots: the state after a cycle, in a file, so that nobody has to read all history. They are only caches."""

import hashlib
import os
import zlib
from collections import deque
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import msgpack

from fairlog.errors import FairlogError
from fairlog.events.history import Cursor
from fairlog.events.inputs import NodeReported
from fairlog.events.log import Log, Stream
from fairlog.events.records import Batch, Cycle, stored_hash
from fairlog.events.settings import Settings
from fairlog.events.specs import JobSpec
from fairlog.scheduler.apply import cluster
from fairlog.scheduler.apply.ledger import count_capacity
from fairlog.scheduler.apply.rebuild import charge_restored, restore_job, restore_spots
from fairlog.scheduler.apply.transitions import group_of
from fairlog.scheduler.model.jobs import (
    FINAL_PHASES,
    PLAIN,
    SUBMISSION_MASK,
    WAITING,
    Job,
    by_rank,
)
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.model.pools import Reservation
from fairlog.scheduler.model.vectors import Lanes
from fairlog.scheduler.state import ExecutorStatus, State

_COPIED = (
    "cycle",
    "now",
    "marks",
    "client_ids",
    "early_cancels",
    "next_submission",
    "next_node",
    "next_hold",
    "resized_at",
    "next_lesson",
)
EVENTS_FOR_A_CYCLE = 4
MIN_EVENTS_BETWEEN = 100_000
_ENDINGS = (*FINAL_PHASES, "rejected")
_DERIVED_NOTES = ("hold", "growth", "live", "indexes")


@cache
def code_version() -> str:
    """Changes with any edit to the code that builds or stores state."""
    package = Path(__file__).parent
    files = [*package.glob("model/*.py"), *package.glob("apply/*.py"), package / "state.py", Path(__file__)]
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:12]


def dump(state: State) -> bytes:
    """Equal states give equal bytes. Only between cycles."""
    templates = sorted(state.templates.items())
    numbers = {template: number for number, (_, template) in enumerate(templates)}
    jobs = state.jobs.values()
    content = {name: getattr(state, name) for name in _COPIED} | {
        "lanes": list(state.lanes.shifts),
        "settings": state.settings.as_change(),
        "executors": state.executors,
        "mix": state.mix,
        "nodes": [(node.report, node.number, node.cordoned) for node in state.nodes.values()],
        "foreign": [
            (pod.report, pod.holds_on.name if pod.holds_on else "", pod.serial, pod.free_since, pod.lapsed)
            for pod in state.foreign.values()
        ],
        "templates": [(packed, each.pools, each.admitted_through, each.reason) for packed, each in templates],
        "ids": list(state.jobs),
        "names": [job.name for job in jobs],
        "submissions": [job.rank & SUBMISSION_MASK for job in jobs],
        "kinds": [numbers[job.template] for job in jobs],
        "records": [job.record for job in jobs],
        "unusual": [
            _dump_job(job)
            for job in jobs
            if job.notes is not PLAIN or job.leases or job.phase != WAITING or not 0 <= job.rank <= SUBMISSION_MASK
        ],
        "dependents": {
            job_id: [job.id for job in waiting if job.phase not in FINAL_PHASES]
            for job_id, waiting in state.dependents.items()
        },
        "retired": list(state.retired),
        "endings": bytes([_ENDINGS.index(state.finished[job_id]) for _, ids, _ in state.retired for job_id in ids]),
        "blocked": {job.id: since for job, since in state.blocked.items()},
        "deferred": [job.id for job in state.deferred if job.id in state.jobs],
        "reservations": {
            name: (each.job.id, _dump_spots(each.spots), each.start_ms)
            for name, pool in sorted(state.pools.items())
            if (each := pool.reservation)
        },
    }
    return bytes(msgpack.packb(content))


def _dump_spots(spots: tuple[tuple[int, Node], ...]) -> list[tuple[int, str]]:
    return [(task, node.name) for task, node in spots]


def _dump_job(job: Job) -> tuple[Any, ...]:
    notes, hold = job.notes, job.notes.hold
    return (
        job.id,
        job.priority,
        job.phase,
        job.leases,
        job.seat and job.seat.pool.name,
        {k: v for k, v in sorted(vars(notes).items()) if k not in _DERIVED_NOTES and v} if notes is not PLAIN else {},
        hold and (_dump_spots(hold.spots), hold.serial),
        [
            (p.lease, p.task, p.index, p.node.name, p.leased_at, p.cycle, p.started, p.stopping, p.overdue_at)
            for p in job.pods.values()
        ],
    )


def restore(packed: bytes) -> State:
    content = msgpack.unpackb(packed, use_list=False)
    state = State(Lanes(content["lanes"]))
    state.adopt_settings(Settings.initial().changed(*content["settings"]))
    _restore_cluster(state, content)
    for name in _COPIED:
        setattr(state, name, content[name])
    state.retired = deque((hour, list(ids), list(keys)) for hour, ids, keys in content["retired"])
    ended = chain.from_iterable(ids for _, ids, _ in state.retired)
    state.finished = dict(zip(ended, map(_ENDINGS.__getitem__, content["endings"]), strict=True))
    state.learn(content["mix"])
    _restore_jobs(state, content)
    jobs = state.jobs
    state.dependents = {job_id: [jobs[each] for each in ids] for job_id, ids in content["dependents"].items()}
    state.blocked = {jobs[job_id]: since for job_id, since in content["blocked"].items()}
    state.deferred = [jobs[job_id] for job_id in content["deferred"]]
    for name, (job_id, spots, start_ms) in content["reservations"].items():
        state.pool(name).reservation = Reservation(jobs[job_id], restore_spots(state, spots), start_ms)
    for node in state.nodes.values():
        count_capacity(state, node)
    return state


def _restore_cluster(state: State, content: dict[str, Any]) -> None:
    for row, number, cordoned in content["nodes"]:
        report = NodeReported._make(row)
        node = Node(report, number, state.pool(report.pool))
        node.cordoned = cordoned
        cluster.attach(state, node, report)
    for name, status in content["executors"].items():
        cluster.executor_observed(state, (name, "silent", 0, 0), 0)
        state.executors[name] = ExecutorStatus._make(status)
    for report, *_ in content["foreign"]:
        cluster.foreign_pod_reported(state, report, 0)
    for report, node_name, serial, free_since, lapsed in sorted(content["foreign"], key=lambda each: each[2]):
        cluster.foreign_hold_set(state, (report[0], node_name, free_since, lapsed, 0))
        state.foreign[report[0]].serial = serial


def _restore_jobs(state: State, content: dict[str, Any]) -> None:
    templates = []
    for packed, pools, admitted_through, reason in content["templates"]:
        templates.append(template := state.template(packed, JobSpec.unpack(packed)))
        template.pools, template.admitted_through, template.reason = pools, admitted_through, reason
    kinds = map(templates.__getitem__, content["kinds"])
    jobs = map(Job, content["ids"], content["names"], content["submissions"], kinds, content["records"])
    state.jobs = dict(zip(content["ids"], jobs, strict=True))
    placed = [found for row in content["unusual"] if (found := restore_job(state, row))]
    for job in state.jobs.values():
        job.template.jobs += 1
        if job.phase == WAITING:
            (job.template.group if job.notes is PLAIN else group_of(state, job)).jobs.append(job)
    for template in templates:
        state.queue_sizes[template.spec.queue] = state.queue_sizes.get(template.spec.queue, 0) + template.jobs
        for group in template.waiting_groups():
            group.jobs = deque(sorted(group.jobs, key=by_rank))
    charge_restored(state, placed)


def effort(cycle: Cycle, inputs: list[tuple[int, Batch]]) -> int:
    """What it takes to apply a cycle, in events."""
    return EVENTS_FOR_A_CYCLE + len(cycle.decisions) + sum([len(batch.events) for _, batch in inputs])


def is_due(state: State, events_since_last: int) -> bool:
    """No sooner than the state is large, so that snapshots cost a fixed part of the time and the disk."""
    return events_since_last >= max(MIN_EVENTS_BETWEEN, len(state.jobs) + len(state.finished) // 4)


def save(log: Log, state: State, cursor: Cursor) -> None:
    """Never fails: without room or rights for a cache, everything still works."""
    folder = log.cache_dir / "snapshots"
    file = folder / f"{cursor.cycle:012}-{code_version()}.snapshot"
    draft = file.with_suffix(f".{os.getpid()}")
    body = msgpack.packb((log.identity, cursor, dump(state)))
    try:
        log.cache_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        draft.write_bytes(zlib.crc32(body).to_bytes(4, "big") + body)
        draft.replace(file)
        for old in folder.glob("*.snapshot"):
            if not old.stem.endswith(code_version()):
                old.unlink(missing_ok=True)
    except OSError:
        if draft.exists():
            draft.unlink()


def saved_cycles(log: Log) -> list[int]:
    return sorted(
        int(file.name[:12]) for file in log.cache_dir.glob(f"snapshots/{'[0-9]' * 12}-{code_version()}.snapshot")
    )


def load(log: Log, until_cycle: int | None = None) -> tuple[State, Cursor] | None:
    """The newest snapshot, not past `until_cycle`, that is whole and matches this log and this code."""
    for cycle in reversed(saved_cycles(log)):
        if until_cycle is not None and cycle > until_cycle:
            continue
        try:
            stored = (log.cache_dir / "snapshots" / f"{cycle:012}-{code_version()}.snapshot").read_bytes()
        except OSError:
            continue
        body = memoryview(stored)[4:]
        if body and zlib.crc32(body).to_bytes(4, "big") == stored[:4]:
            identity, fields, packed = msgpack.unpackb(body)
            if identity == log.identity and _is_in_log(log, cursor := Cursor._make(fields)):
                return restore(packed), cursor
    return None


def _is_in_log(log: Log, cursor: Cursor) -> bool:
    if cursor.decisions_offset > log.end(Stream.DECISIONS):
        return False
    reader = log.reader(Stream.DECISIONS, cursor.decisions_offset - 1)
    try:
        records = reader.read()
        return bool(records) and stored_hash(*records[0]) == cursor.hash
    except FairlogError:
        return False
    finally:
        reader.close()
