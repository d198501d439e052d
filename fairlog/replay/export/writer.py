"""Writes a case as a scenario, with a line for each queue, node, job, input and decision."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from fairlog.events import inputs
from fairlog.events.catalog import Row, typed
from fairlog.events.decisions import JobEnded, JobsWaiting
from fairlog.events.settings import PriorityClass, QueueSpec
from fairlog.events.specs import DEFAULT, Task
from fairlog.replay.export.case import Case
from fairlog.replay.export.masking import MESSAGE
from fairlog.replay.export.requests import Keys, Requests, curves
from fairlog.replay.scenario.decisions import written, written_spots
from fairlog.replay.scenario.spelling import Rename, given, moment, one_line, resource
from fairlog.replay.scenario.starting import VERSION
from fairlog.scheduler.model.vectors import Lanes


class Writer:
    def __init__(self, case: Case, rename: Rename) -> None:
        self._case, self._opening, self._rename = case, case.opening, rename
        self._requests = Requests(rename, case.time_ms)
        self._pools = {node.name: node.pool for node in case.opening.nodes}
        self._held_on = {hold.job_id: hold.spots[0][1] for hold in case.opening.restored.holds}
        self._messages = {event.message for event in case.inputs if isinstance(event, inputs.PodEnded)}

    def scenario(self) -> Keys:
        case, requests, settings = self._case, self._requests, self._opening.settings
        # The config is given whole, so that the case outlives a change of its defaults.
        classes = {name: _changed(each, PriorityClass()) for name, each in settings.classes.items()}
        classes = {name: each for name, each in classes.items() if each or name != DEFAULT}
        queues = [_changed(queue, QueueSpec("")) for queue in settings.queues.values() if queue != QueueSpec(DEFAULT)]
        scenario = given(
            config=requests.settings(settings.config._asdict() | given(priority_classes=classes)),
            queues=list(map(requests.settings, queues)),
            nodes=list(map(requests.node, self._opening.nodes)),
            state=self._state(),
            steps=list(self._steps()),
        )
        shrunk = f", shrunk to what decides the fate of {self._rename('job', case.job)}" if case.job else ""
        return {"about": f"Cycle {case.cycle} of a recorded history{shrunk}.", **scenario}

    def _state(self) -> Keys:
        opening, restored, rename = self._opening, self._opening.restored, self._rename
        devices = [resource(name, rename) for name in opening.resources if name not in Lanes().shifts]
        return given(
            version=VERSION,
            resources=len(devices) > 1 and devices,
            cordoned=[rename("node", name) for name in opening.cordoned],
            executors={rename("executor", name): status for name, status in opening.executors.items()},
            foreign_pods=[
                self._requests.foreign_pod(pod) | given(lapsed=pod.name in restored.lapsed)
                for pod in opening.foreign_pods
            ],
            jobs=list(self._jobs()),
            holds=[
                given(job=rename("job", job_id), foreign_pod=rename("foreign-pod", foreign_pod))
                | given(pods=written_spots(spots, rename), free_since=self._moment(free_since))
                for job_id, foreign_pod, spots, free_since in restored.holds
            ],
            reservations=[
                given(job=rename("job", job_id), pool=rename("pool", pool))
                | given(pods=written_spots(spots, rename), start=self._moment(start_ms))
                for job_id, pool, spots, start_ms in restored.reservations
            ],
            deferred=[rename("job", job_id) for job_id in restored.deferred],
            resized_at=self._moment(opening.elastic.resized_at),
            finished=[
                given(name=rename("job", job_id), state=state)
                | given(queue=rename("queue", queue), client_id=rename("job", client_id))
                for job_id, state, queue, client_id in restored.finished
            ],
            mix=[self._requests.task(Task(*task)) | {"weight": weight} for task, weight in restored.mix],
            next_lesson=restored.next_lesson,
        )

    def _jobs(self) -> Iterator[Keys]:
        """What like jobs have in common is said of the first of them."""
        admitted: set[bytes] = set()
        explained: set[bytes] = set()
        learnt = {
            job_id: curves(one, several) | given(work_ms=work_ms, total_work_ms=total_ms)
            for job_id, one, several, work_ms, total_ms in self._opening.elastic.jobs
        }
        for submitted, job in zip(self._opening.jobs, self._opening.restored.jobs, strict=True):
            keys = self._requests.job(submitted)
            if job.pools is not None and submitted.spec not in admitted:
                admitted.add(submitted.spec)
                keys["pools"] = [self._rename("pool", name) for name in job.pools]
            if job.waiting and submitted.spec not in explained:
                explained.add(submitted.spec)
                reason = self._decision(JobsWaiting("", *job.waiting))
                keys["waiting"] = {key: value for key, value in reason.items() if key != "type"}
            yield keys | self._history(job) | given(learnt=learnt.get(job.job_id))

    def _history(self, job: inputs.RestoredJob) -> Keys:
        node = job.pods[0].node if job.pods else self._held_on.get(job.job_id)
        pool_follows = node is None or self._pools[node] == job.pool
        return given(
            ended=job.ended,
            admitted=job.admitted,
            blocked_since=self._moment(job.blocked_since),
            retries=job.retries,
            setbacks=job.setbacks,
            avoid=[self._rename("node", name) for name in job.avoid],
            finishing=list(job.finishing),
            reclaimed=job.reclaimed,
            backoffs=job.backoffs,
            backoff_until=self._moment(job.backoff_until),
            reserved_since=self._moment(job.reserved_since),
            safe_until=self._moment(job.safe_until),
            device=job.device,
            leases=job.leases > max((pod.lease + 1 for pod in job.pods), default=0) and job.leases,
            pool=not pool_follows and self._rename("pool", job.pool),
            pods=list(self._pods(job)),
        )

    def _pods(self, job: inputs.RestoredJob) -> Iterator[Keys]:
        seen = Counter[int]()
        for place, pod in enumerate(job.pods):
            keys: Keys = given(node=self._rename("node", pod.node), task=pod.task)
            keys |= {} if pod.lease == place else {"lease": pod.lease}
            keys |= {} if pod.replica == seen[pod.task] else {"index": pod.replica}
            keys |= {"leased_at": self._moment(pod.leased_at)} | ({} if pod.started else {"started": False})
            seen[pod.task] += 1
            overdue = bool(pod.stopping) and pod.overdue_at is None
            yield keys | given(stopping=pod.stopping, overdue_at=self._moment(pod.overdue_at), overdue=overdue)

    def _steps(self) -> Iterator[Keys]:
        case = self._case
        if any(pod.stopping or not pod.started for job in self._opening.restored.jobs for pod in job.pods):
            yield {"executor": {"start_pods": False, "stop_pods": False}}
        yield from ({"publish": self._requests.event(event)} for event in case.inputs)
        yield {"cycle": 1}
        fate = {"state": {self._rename("job", case.job): case.job_state}} if case.job_state else {}
        yield {"expect": {"decisions": list(map(self._decision, case.decisions)), **fate}}

    def _decision(self, row: Row) -> Keys:
        event = typed(row)
        if isinstance(event, JobEnded) and event.reason in self._messages:
            event = event._replace(reason=self._rename(MESSAGE, event.reason))
        return written(event, self._rename, self._case.time_ms)

    def _moment(self, time_ms: int | None) -> str:
        return moment(time_ms, self._case.time_ms)


def _changed(settings: PriorityClass | QueueSpec, defaults: PriorityClass | QueueSpec) -> Keys:
    return {key: value for key, value in settings._asdict().items() if value != getattr(defaults, key)}


def as_yaml(scenario: Keys) -> str:
    return "".join(f"{line}\n" for line in _block(scenario, ""))


def _block(keys: Keys, indent: str) -> Iterator[str]:
    for key, value in keys.items():
        if key in ("config", "state", "expect") and not (indent and key == "state"):
            yield f"{indent}{key}:"
            yield from _block(value, f"{indent}  ")
        elif key == "steps":
            yield "steps:"
            for step in value:
                first, *rest = _block(step, "    ")
                yield from (f"  - {first.lstrip()}", *rest)
        elif value and isinstance(value, list) and isinstance(value[0], dict):
            yield f"{indent}{key}:"
            yield from (f"{indent}  - {one_line(item)}" for item in value)
        else:
            yield f"{indent}{key}: {_inline(value)}"


def _inline(value: Any) -> str:
    return one_line([value])[1:-1]
