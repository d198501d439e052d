"""`replay show`: the cluster just after a cycle, with that cycle step by step; or what changed between two moments."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain, islice
from typing import Any, NamedTuple

from fairlog.errors import BadInput
from fairlog.events.catalog import EVENT_TYPES, Row, tag_of
from fairlog.events.decisions import JobLeased, JobPreempted, ResizeRan, RoomHeld
from fairlog.events.history import Step
from fairlog.events.specs import in_user_units
from fairlog.replay.explain.obstacle import Obstacle, obstacles
from fairlog.replay.line import Line, groups_in, measure, share, waiting_in, weight
from fairlog.replay.narration import Name, job_of, names_in, narrate
from fairlog.replay.rerun import same
from fairlog.replay.settings import setting_changes
from fairlog.replay.timeline import Moment, Timeline
from fairlog.replay.words import amounts, as_datetime, percent, places, request
from fairlog.scheduler.apply import SCHEDULER, apply_inputs
from fairlog.scheduler.decide import decide
from fairlog.scheduler.model.jobs import SUBMISSION_STEP, WAITING, Job
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.model.pools import Pool
from fairlog.scheduler.state import State

Rows = list[dict[str, Any]]  # amounts are in cores, bytes and devices
LEASED, PREEMPTED, HELD = tag_of(JobLeased), tag_of(JobPreempted), tag_of(RoomHeld)
RESIZE_RAN = tag_of(ResizeRan)  # it comes after every try
REASONS = 200  # kinds of waiting job whose reason is worked out afresh; the rest show the recorded one


class Scene(NamedTuple):
    cycle: int
    time: datetime
    matches_record: bool  # if not, `steps` has the recorded decisions alone, without the jobs that were passed over
    queues: Rows
    nodes: Rows
    holds: Rows
    waiting: Rows
    inputs: Rows
    steps: Rows
    totals: dict[str, int]  # the rows of each list before `limit` cut it
    other_cycles: Sequence[int]  # at the time that was asked for


class Comparison(NamedTuple):
    first_cycle: int
    last_cycle: int
    start: datetime
    end: datetime
    submitted: int  # jobs accepted in between, of which those that also ended in between are not listed
    changes: Rows  # each has kind, name, before and after


def show(timeline: Timeline, cycle: int, limit: int | None = None) -> Scene:
    if limit is not None and not 0 <= limit <= 2**31:
        raise BadInput(f"limit: expected a number of rows from 0 to {2**31}")
    state, step = timeline.before(cycle)
    marks = dict(state.marks)
    apply_inputs(state, step)
    name, tries = names_in(state), list[tuple[Job, str]]()
    matches = same(decide(state, lambda job, _, outcome: tries.append((job, outcome))), step.cycle.decisions)
    if not matches:
        (state, _), tries = timeline.after(cycle), []
    measure(state)
    inputs, steps = _inputs(step, marks), _steps(step, tries)
    queues, holds, nodes = list(_queues(state)), list(hold_rows(state)), state.nodes.values()
    lists = {
        "queues": (queues, len(queues)),
        "nodes": ((node_row(state, node) for node in nodes), len(nodes)),
        "holds": (holds, len(holds)),
        "waiting": (_waiting(state), sum(map(waiting_in, state.pools.values())) + len(_out_of_line(state))),
        "inputs": (({"sender": sender, **_told(row, name)} for sender, row in inputs), len(inputs)),
        "steps": ((_step(number, each, name) for number, each in steps), len(steps)),
    }
    rows = {key: list(islice(found, limit)) for key, (found, _) in lists.items()}
    totals = {key: total for key, (_, total) in lists.items()}
    return Scene(cycle, as_datetime(step.cycle.time_ms), matches, totals=totals, other_cycles=(), **rows)


def compare(timeline: Timeline, first: Moment, last: Moment) -> Comparison:
    (old, _), (new, _) = timeline.after(first.cycle), timeline.after(last.cycle)
    changes = [{"kind": "setting", **each} for each in setting_changes(old.settings, new.settings)]
    name, before, after = names_in(old, new), _summaries(old), _summaries(new)
    for kind, key in sorted(before | after, key=lambda each: ("queue", "node", "hold", "job").index(each[0])):
        was, now = before.get((kind, key), ""), after.get((kind, key), "")
        if was != now:
            ended = new.finished.get(key, "ended") if kind == "job" else ""
            changes.append(
                {"kind": kind, "name": name(key) if kind == "job" else key, "before": was, "after": now or ended}
            )
    times = as_datetime(first.time_ms), as_datetime(last.time_ms)
    submitted = (new.next_submission - old.next_submission) // SUBMISSION_STEP
    return Comparison(first.cycle, last.cycle, *times, submitted, changes)


def _summaries(state: State) -> dict[tuple[str, str], str]:
    measure(state)
    found = {}
    for row in _queues(state):
        key = row["queue"] + (f" in pool {row['pool']}" if len(state.pools) > 1 else "")
        found["queue", key] = (
            f"{row['running']:,} running, {row['waiting']:,} waiting, "
            f"share {percent(row['share'])} (fair {percent(row['fair_share'])})"
        )
    for name, node in state.nodes.items():
        found["node", name] = (
            f"{_status(state, node)}, {amounts(state.lanes.unpack(state.lanes.clamp(node.free)))} free"
        )
    for row in hold_rows(state):
        found["hold", f"{row['kind']} for {row['name']}"] = row["nodes"]
    for job in state.jobs.values():
        nodes = [pod.node.name for pod in job.pods.values() if not pod.stopping] if job.pods else None
        text = f"running on {places(nodes)}" if nodes else job.state
        found["job", job.id] = f"{text}, priority {job.priority}" if job.priority else text
    return found


def _in_units(state: State, vector: int, names: tuple[str, ...] = ()) -> dict[str, int | float]:
    found = state.lanes.unpack(state.lanes.clamp(vector))
    return {name: in_user_units(name, found.get(name, 0)) for name in names or found}


def _queues(state: State) -> Iterator[dict[str, Any]]:
    for _, pool in sorted(state.pools.items()):
        running, waiting = Counter[object](), Counter[object]()
        for seat in pool.seats.values():
            for account in seat.account.path:
                waiting[account] += sum(len(group.jobs) for group in seat.line.groups)
        for job in state.jobs.values():
            if job.seat and job.seat.pool is pool and job.state in ("running", "queued"):
                (running if job.state == "running" else waiting).update(job.seat.account.path)
        for account in sorted(pool.accounts()[1:], key=lambda each: [above.name for above in each.path]):
            assert account.parent
            rivals = sum(1 for each in account.parent.children.values() if running[each] or waiting[each])
            is_queue = pool.queues.get(account.name) is account
            if (running[account] or waiting[account] or account.use) and (is_queue or rivals > 1):
                yield {
                    "queue": account.name,
                    "pool": pool.name,
                    "weight": weight(account),
                    "running": running[account],
                    "waiting": waiting[account],
                    "share": share(account),
                    "fair_share": account.fair,
                    "used": _in_units(state, account.use),
                    "guarantee": _in_units(state, account.guarantee),
                    "limit": _in_units(state, account.limit, _limited(state, account.name) if is_queue else ()),
                }


def _limited(state: State, queue: str) -> tuple[str, ...]:
    return tuple(name for name, _ in state.settings.queues[queue].limit)


def _status(state: State, node: Node) -> str:
    unheard = state.executors.get(node.executor)
    return unheard.status if unheard else "ready" if node.open else "cordoned"


def node_row(state: State, node: Node) -> dict[str, Any]:
    offered = tuple(name for name, _ in node.report.resources)
    return {
        "node": node.name,
        "pool": node.pool.name,
        "state": _status(state, node),
        "pods": len(node.pods),
        "resources": _in_units(state, node.allocatable),
        "free": _in_units(state, node.free, offered),
        "stopping": _in_units(state, node.stopping),
        "foreign": _in_units(state, node.foreign),
        "jobs": list(dict.fromkeys(pod.job.name or pod.job.id for pod in node.pods)),
    }


def hold_rows(state: State, every_node: bool = False) -> Iterator[dict[str, Any]]:
    def row(kind: str, name: str, job_id: str, nodes: list[Node], start_ms: int | None = None) -> dict[str, Any]:
        where, start = places(node.name for node in nodes), None if start_ms is None else as_datetime(start_ms)
        names = {"node_names": sorted({node.name for node in nodes})} if every_node else {}
        return {"kind": kind, "name": name or job_id, "job_id": job_id, "nodes": where, "start_by": start, **names}

    for _, pool in sorted(state.pools.items()):
        for job in pool.holds:
            assert job.notes.hold
            yield row("hold", job.name, job.id, [node for _, node in job.notes.hold.spots])
        if reserved := pool.reservation:
            nodes = [node for _, node in reserved.spots]
            yield row("reservation", reserved.job.name, reserved.job.id, nodes, reserved.start_ms)
    for name, pod in state.foreign_pending.items():
        if pod.holds_on:
            yield row("foreign", name, "", [pod.holds_on])


def _out_of_line(state: State) -> list[Job]:
    """Waiting for something other than their turn."""
    in_line = {group.template for pool in state.pools.values() for group in groups_in(pool)}
    return [
        job
        for job in state.jobs.values()
        if (job.template not in in_line if job.phase == WAITING else job.state in ("pending", "queued"))
    ]


def _waiting(state: State) -> Iterator[dict[str, Any]]:
    known: dict[object, list[Obstacle]] = {}

    def row(job: Job, pool: Pool | None, place: int | None) -> dict[str, Any]:
        key, spec = (job.template, job.phase), job.template.spec
        if key not in known:
            recorded = job.template.reason if len(known) >= REASONS and job.phase == WAITING else None
            known[key] = [Obstacle(*recorded)] if recorded else obstacles(state, job)
        obstacle = next((each for each in known[key] if pool and each.pool == pool.name), known[key][0])
        return {
            "pool": pool and pool.name,
            "place": place,
            "name": job.name,
            "job_id": job.id,
            "queue": spec.queue,
            "asks": request(spec),
            "rule": obstacle.rule,
            "waits": obstacle.phrase(state),
        }

    for _, pool in sorted(state.pools.items()):
        yield from (row(job, pool, place) for place, job in enumerate(Line(pool), 1))
    yield from (row(job, None, None) for job in _out_of_line(state))


def _inputs(step: Step, marks: dict[str, int]) -> list[tuple[str, Row]]:
    """With their senders, and without repeats."""
    found = [(SCHEDULER, row) for row in step.cycle.observed]
    for _, (_, source, origins, senders, events) in step.inputs:
        mark = marks.get(source, -1)
        found += [(sender, row) for origin, sender, row in zip(origins, senders, events, strict=True) if origin > mark]
        if source and origins:
            marks[source] = max(mark, origins[-1])
    return found


def _steps(step: Step, tries: list[tuple[Job, str]]) -> list[tuple[int | None, Row | Job]]:
    """The numbered decisions, with each job that was passed over just before the next that was served."""
    steps: list[tuple[int | None, Row | Job]] = []
    left, is_claiming = deque(tries), False
    for number, row in enumerate(step.cycle.decisions, 1):
        if row[-1] in (LEASED, PREEMPTED, HELD, RESIZE_RAN) and not is_claiming:
            while left and (each := left.popleft())[1] == "passed_over":
                steps.append((None, each[0]))
        is_claiming = row[-1] == PREEMPTED
        steps.append((number, row))
    return list(chain(steps, ((None, job) for job, _ in left)))


def _told(row: Row, name: Name) -> dict[str, Any]:
    job_id = job_of(row)
    return {"type": EVENT_TYPES[row[-1]].name, "job_id": job_id, "job": name(job_id), "text": narrate(row, name)}


def _step(number: int | None, each: Row | Job, name: Name) -> dict[str, Any]:
    if isinstance(each, Job):
        told = {"type": "passed_over", "job_id": each.id, "job": name(each.id), "text": "tried, and passed over"}
        return {"step": None, **told}
    return {"step": number, **_told(each, name)}
