"""What has happened to a job, from the projections."""

import json
from collections import Counter
from itertools import groupby
from typing import Any, NamedTuple

from fairlog.events import decisions, inputs
from fairlog.events.catalog import EVENT_TYPES
from fairlog.events.specs import JobSpec, Task, is_in_bytes
from fairlog.projections.lookup import Found
from fairlog.projections.query import Session
from fairlog.replay.explain.explanation import Facts
from fairlog.replay.narration import Name, narrate, wait_phrase
from fairlog.replay.timeline import Moment
from fairlog.replay.words import as_datetime, count, listing, request, span, when

FIRST_SHOWN, LAST_SHOWN = 4, 12
BRIEF_MS = 100  # a shorter wait is left out
LAYOUTS = {each.name: each.layout for each in EVENT_TYPES.values()}
TAKEN = "job_preempted_another"

_STATES = """
SELECT cycle, epoch_ms(since) AS time_ms, state, reason, priority FROM job_states
WHERE job_number = $number AND cycle <= $last ORDER BY cycle
"""
_EVENTS = """
SELECT cycle, epoch_ms(time) AS time_ms, type, sender, detail::VARCHAR AS detail FROM stored.events
WHERE cycle BETWEEN $first AND $last AND (
    job_id = $id AND type NOT IN ('jobs_admitted', 'jobs_waiting', 'job_blocked', 'pod_started', 'request_refused')
        AND type <> 'curve_reported'
    OR type = 'jobs_cancelled' AND cycle = $last
) ORDER BY position
"""
_WAITS = """
SELECT cycle, epoch_ms(since) AS since, epoch_ms(until) AS until, rule, resource, subject FROM waits
WHERE job_number = $number AND cycle <= $last ORDER BY cycle
"""
_VICTIMS = """
SELECT cycle, epoch_ms(min(time)) AS time_ms, list(victim_job_id ORDER BY position) AS victims,
    list(DISTINCT rule) AS rules
FROM preemptions WHERE claimant_job_number = $number AND cycle BETWEEN $first AND $last GROUP BY cycle
"""
_NEXT_PREEMPTION = """
SELECT cycle, epoch_ms(time) AS time_ms FROM preemptions
WHERE victim_job_number = $number AND cycle > $last ORDER BY cycle LIMIT 1
"""
_RESTARTS = decisions.JobRequeued, decisions.JobResized


class Happening(NamedTuple):
    cycle: int
    time_ms: int
    event: Any


class Story:
    def __init__(self, session: Session, job: Found, moment: Moment) -> None:
        self._session, self.job, self._moment = session, job, moment
        self.states = session.run(_STATES, {"number": job.number, "last": moment.cycle}).to_pylist()
        self.state: str = self.states[-1]["state"]
        self.is_over = self.state not in ("pending", "queued", "running")
        self._bounds = {"first": job.cycle, "last": self.states[-1]["cycle"] if self.is_over else moment.cycle}
        self.submission: Facts = {}
        self.cancelled_by: list[str] = []
        self.happenings: list[Happening] = []
        for row in session.run(_EVENTS, {**self._bounds, "id": job.job_id}).to_pylist():
            detail = json.loads(row["detail"])
            if row["type"] == "job_submitted":
                self.submission = self.submission or {**detail, "sender": row["sender"]}
            elif row["type"] == "jobs_cancelled":
                if job.job_id in detail["selector"].get("job_ids", [job.job_id]) and row["sender"]:
                    self.cancelled_by.append(row["sender"])
            else:
                if "pods" in detail:
                    detail["pods"] = [tuple(pod.values()) for pod in detail["pods"]]
                event = LAYOUTS[row["type"]](job_id=job.job_id, **detail)
                self.happenings.append(Happening(row["cycle"], row["time_ms"], event))

    def of(self, *layouts: type) -> list[Happening]:
        return [each for each in self.happenings if isinstance(each.event, layouts)]

    def starts(self) -> list[Happening]:
        """Each lease of its minimum: the first since it last went back to its queue."""
        found, is_running = [], False
        for each in self.happenings:
            if isinstance(each.event, decisions.JobLeased | inputs.PodsAdopted):
                found += [] if is_running else [each]
                is_running = True
            elif isinstance(each.event, _RESTARTS) or getattr(each.event, "whole", False):
                is_running = False
        return found

    def since_ms(self) -> int:
        """When it began to run, or to wait."""
        since = self.job.submitted_ms if self.state != "running" else self.states[0]["time_ms"]
        for before, after in zip(self.states, self.states[1:], strict=False):
            if (before["state"] == "running") != (after["state"] == "running"):
                since = after["time_ms"]
        return int(since)

    def ran_ms(self) -> int:
        pairs = zip(self.states, self.states[1:], strict=False)
        return sum(after["time_ms"] - before["time_ms"] for before, after in pairs if before["state"] == "running")

    def next_preemption(self) -> list[str]:
        """People round: a job that "died at 03:00" may have run until 03:02."""
        if self.state != "running":
            return []
        rows = self._session.run(_NEXT_PREEMPTION, {"number": self.job.number, "last": self._moment.cycle}).to_pylist()
        return [f"It was next preempted at {when(row['time_ms'])}; --cycle {row['cycle']} says why." for row in rows]

    def entries(self) -> list[Facts]:
        """In order, each with its cycle, time, type and text."""
        run, number = self._session.run, self.job.number
        waits = run(_WAITS, {"number": number, "last": self._bounds["last"]}).to_pylist()
        claims = run(_VICTIMS, {"number": number, **self._bounds}).to_pylist() if self.of(decisions.RoomHeld) else []
        others = [each.event.claimant_id for each in self.of(decisions.JobPreempted)]
        others += [victim for claim in claims for victim in claim["victims"][:5]]
        others += [wait["subject"] for wait in waits if wait["rule"] == "reservation"]
        self.name = name = _names_of(self._session, others + self.submission.get("depends_on", [])[:5])
        # Within a cycle: the submission, the victims of its claim, its own events, and then the wait that begins.
        found = [(self.job.cycle, 0, self.job.submitted_ms, "job_submitted", self._submitted())]
        for claim in claims:
            text = f"evicted {listing(map(name, claim['victims']))} by the {listing(sorted(claim['rules']))} rule"
            found.append((claim["cycle"], 1, claim["time_ms"], TAKEN, text))
        for before, after in zip(self.states, self.states[1:], strict=False):
            if before["priority"] != after["priority"]:
                text = f"its priority went from {before['priority']} to {after['priority']}"
                found.append((after["cycle"], 1, after["time_ms"], "jobs_reprioritized", text))
        for _, alike in groupby(self.happenings, _likeness):
            cycle, time_ms, event = next(alike)
            if not isinstance(event, inputs.PodEnded) or event.outcome not in ("succeeded", "stopped"):
                found.append((cycle, 2, time_ms, EVENT_TYPES[event.tag].name, narrate(event, name)))
        if self.state == "rejected":
            found.append(
                (self.job.cycle, 2, self.job.submitted_ms, "rejected", f"rejected: {self.states[-1]['reason']}")
            )
        for wait in waits:
            until = min(wait["until"] or self._moment.time_ms, self._moment.time_ms)
            if until - wait["since"] >= BRIEF_MS:
                phrase = wait_phrase(wait["rule"], wait["resource"], wait["subject"], name)
                found.append(
                    (wait["cycle"], 3, wait["since"], "waited", f"waited {span(until - wait['since'])} {phrase}")
                )
        return [
            {"cycle": cycle, "time": as_datetime(time_ms), "type": kind, "text": text}
            for cycle, _, time_ms, kind, text in sorted(found, key=lambda each: each[:2])
        ]

    def _submitted(self) -> str:
        spec = self.submission.get("spec", {})
        sender = f" by {self.submission['sender']}" if self.submission.get("sender") else ""
        keys = [
            f"{key} {spec[key]}" for key in ("namespace", "priority_class") if spec.get(key, "default") != "default"
        ]
        keys += [f"priority {self.submission['priority']}"] if self.submission.get("priority") else []
        keys += [f"time_limit {span(spec['time_limit_ms'])}"] if spec.get("time_limit_ms") else []
        keys += [f"after {listing(map(self.name, found))}"] if (found := self.submission.get("depends_on")) else []
        return f"submitted{sender} to queue {spec.get('queue')}, asking for {_request(spec)}" + "".join(
            f"; {key}" for key in keys
        )


def _likeness(happening: Happening) -> object:
    """A reservation that only moves is no news."""
    return None if isinstance(happening.event, decisions.RoomReserved) else happening


def _request(spec: Facts) -> str:
    tasks = (
        Task(
            task.get("name", ""),
            task["replicas"],
            task["min_replicas"],
            tuple((key, round(n if is_in_bytes(key) else n * 1000)) for key, n in task.get("resources", {}).items()),
        )
        for task in spec.get("tasks", ())
    )
    return request(JobSpec(tuple(tasks)))


def story_lines(entries: list[Facts]) -> list[str]:
    width = len(str(entries[-1]["cycle"]))
    lines = [f"{each['time']:%Y-%m-%d %H:%M:%S}  cycle {each['cycle']:<{width}}  {each['text']}" for each in entries]
    if len(lines) > FIRST_SHOWN + LAST_SHOWN + 1:
        types = Counter(each["type"] for each in entries[FIRST_SHOWN:-LAST_SHOWN])
        preempted = f", with {count(types['job_preempted'], 'preemption')}" if types["job_preempted"] else ""
        lines[FIRST_SHOWN:-LAST_SHOWN] = [f"... {types.total():,} more{preempted}; --at or --format json shows them"]
    return lines


def _names_of(session: Session, job_ids: list[str]) -> Name:
    names = {}
    if wanted := sorted(set(job_ids)):
        sql = "SELECT job_id, name FROM stored.submissions WHERE job_id IN (SELECT unnest($ids))"
        names = {row["job_id"]: row["name"] for row in session.run(sql, {"ids": wanted}).to_pylist()}
    return lambda job_id: names.get(job_id) or job_id
