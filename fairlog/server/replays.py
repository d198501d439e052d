"""What the routes ask a worker to work out from history. See `workers`."""

from contextlib import closing
from typing import Any

from fairlog.errors import BadInput
from fairlog.events.catalog import Row
from fairlog.events.history import Cursor
from fairlog.executors.environment import is_in_a_cluster, members_of
from fairlog.executors.kubernetes.manifest import host_of as kubernetes_host
from fairlog.executors.local.launch import host_of as local_host
from fairlog.ingester.files import parse_documents
from fairlog.replay.dry_run import dry_run
from fairlog.replay.history import History
from fairlog.replay.layout import layout
from fairlog.replay.timeline import Timeline
from fairlog.scheduler import snapshot
from fairlog.scheduler.follower import Follower
from fairlog.scheduler.state import State

_kept: tuple[State, Cursor] | None = None  # a worker's


def explanation(history: History, job: str, cycle: int | None, at: str | None, versus: str | None) -> object:
    return vars(history.explain(job, cycle, at, versus=versus))


def verdicts(history: History, events: list[Row]) -> object:
    return {"verdicts": [each._asdict() for each in dry_run(history.log, events)]}


def decisions(history: History, cycle: int | None, at: str | None, limit: int) -> object:
    return history.show(cycle, at, limit=limit)._asdict()


def whatif(
    history: History, change: Any, cycle: int | None, at: str | None, limit: int, nodes: dict[str, Any]
) -> object:
    if isinstance(change, str):
        text = change.encode(errors="replace").decode()  # JSON can spell halves of characters, and YAML cannot
        parts: Any = [each.data for each in parse_documents("change", text)] if text.strip() else [{}]
    else:
        parts = [change]
    if not all(isinstance(each, dict) for each in parts):  # text would be taken for the name of a file
        raise BadInput("change: expected keys and values: config, queues or nodes")
    found = history.whatif(parts, cycle, at, **nodes)
    differences = [each._asdict() for each in found.differences[:limit]]
    return found._asdict() | {"differences": differences, "total": len(found.differences)}


def nodes(history: History, cycle: int | None, at: str | None, limit: int) -> object:
    wanted = history.locate(cycle, at).cycle if (cycle, at) != (None, None) else history.last_cycle()
    return layout(_state(history, wanted), limit)


def hosts(history: History, job_id: str, first_lease: int) -> list[str]:
    """By rank, as the job's executor names them. Empty until all of the attempt with that lease have started."""
    job = _state(history, history.last_cycle()).jobs.get(job_id)
    pods = [pod for pod in job.pods.values() if not pod.stopping] if job else []
    if not job or not all(pod.started for pod in pods) or not any(pod.lease >= first_lease for pod in pods):
        return []
    host = kubernetes_host if is_in_a_cluster(job) else local_host
    return [host(job, member) for member in members_of(job)]


def _state(history: History, wanted: int) -> State:
    """It is kept, since the next request is usually for the same cycle or a later one."""
    global _kept
    kept, _kept = _kept, None
    saved = max((cycle for cycle in snapshot.saved_cycles(history.log) if cycle <= wanted), default=0)
    if kept and saved <= kept[1].cycle <= wanted:
        with closing(Follower(history.log, until_cycle=wanted, start=kept)) as follower:
            _kept = follower.catch_up(), follower.cursor
    else:
        _kept = Timeline(history.log).after(wanted)
    return _kept[0]
