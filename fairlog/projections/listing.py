"""Lists of jobs: filtered, sorted a page at a time, or counted in groups."""

import base64
import json
from collections.abc import Callable, Mapping
from typing import Any

from fairlog.errors import BadInput
from fairlog.events.specs import is_in_bytes, size

Rows = list[dict[str, Any]]
Select = Callable[[str, Mapping[str, Any]], Rows]  # runs a query at one moment

STATES = ("pending", "queued", "running", "succeeded", "failed", "cancelled", "rejected")
GROUPS = ("state", "queue", "namespace", "job_set", "user", "priority_class")
# A cursor holds the last row's key, so no key may be NULL.
SORTS = {
    **{name: f"coalesce(epoch_ms({name}), 0)" for name in ("submitted_at", "started_at", "finished_at")},
    **{name: f"coalesce({name}, 0)" for name in ("priority", "cpu", "memory", "gpu", "attempts", "min_pods")},
    **{name: f"coalesce(\"{name}\", '')" for name in ("job_id", "name", *GROUPS)},
}
CONDITIONS = {
    "words": "(list_contains($words, name) OR list_bool_or([starts_with(job_id, word) FOR word IN $words]) "
    "OR job_number IN (SELECT job FROM stored.submissions WHERE list_contains($words, array_name)))",
    "search": "(contains(lower(name), lower($search)) OR starts_with(job_id, $search))",
    "queue": "(queue = $queue OR queue IN (SELECT queue FROM queues WHERE list_contains(path, $queue)))",
    "namespace": "namespace = $namespace",
    "job_set": "job_set = $job_set",
    "client_id": "client_id = $client_id",
    "labels": "json_contains(labels, $labels::JSON)",
    "states": "list_contains($states, state)",
    "user": "user = $user",
}
WAITS = {
    "room": "no room{short}",
    "no_node": "no node could hold it{short}",
    "limit": "the limit of queue {subject}{short}",
    "class_limit": "its class's limit in queue {subject}{short}",
    "floating": "the floating resources of pool {subject}{short}",
    "reservation": "the room is reserved for job {subject}",
    "queue_cordoned": "queue {subject} is cordoned",
    "rate_cap": "the cap on leases in a cycle",
    "dependency": "a job that it depends on has not ended",
    "victims_stopping": "the pods that it preempted are stopping",
    "pods_stopping": "its own pods are stopping",
}
WHY_COLUMNS = ("reason", "wait_rule", "wait_resource", "wait_shortfall", "wait_subject")


def where(filters: Mapping[str, Any]) -> str:
    """`filters` has keys of CONDITIONS, and is also the query's parameters."""
    return " AND ".join(CONDITIONS[key] for key in filters) or "true"


def why(recorded: str | None, rule: str | None, resource: str | None, shortfall: Any, subject: str | None) -> str:
    """Why a job waits or ended, from its WHY_COLUMNS."""
    if not rule:
        return recorded or ""
    amount = resource and shortfall and (size(int(shortfall)) if is_in_bytes(resource) else f"{shortfall:.10g}")
    words = WAITS.get(rule, rule).format(subject=subject, short=f" ({amount} {resource} short)" if amount else "")
    return f"preempted; {words}" if recorded == "preempted" else words


def with_why(job: dict[str, Any]) -> dict[str, Any]:
    return job | {"why": why(*(job[column] for column in WHY_COLUMNS))}


def page(select: Select, filters: Mapping[str, Any], sort: str, limit: int, cursor: str | None) -> dict[str, Any]:
    """Jobs that arrive between two pages neither repeat a row nor hide one."""
    key = SORTS[sort.removeprefix("-")]
    direction, beyond = ("DESC", "<") if sort.startswith("-") else ("ASC", ">")
    condition, given = where(filters), dict(filters)
    if cursor:
        condition += f" AND ({key} {beyond} $key OR ({key} = $key AND job_number {beyond} $number))"
        given["key"], given["number"] = _opened(cursor, sort)
    order = f"ORDER BY sort_key {direction}, job_number {direction}"
    keys = select(f"SELECT job_number, {key} AS sort_key FROM jobs WHERE {condition} {order} LIMIT {limit + 1}", given)
    if not (numbers := [row["job_number"] for row in keys[:limit]]):
        return {"jobs": [], "next": None}
    # Apart, since joining every column of every job to sort them would take ten times the memory.
    chosen = f"job_number BETWEEN {min(numbers)} AND {max(numbers)} AND job_number IN ({', '.join(map(str, numbers))})"
    jobs = {job["job_number"]: job for job in select(f"FROM jobs WHERE {chosen}", {})}
    place = json.dumps((sort, keys[len(numbers) - 1]["sort_key"], numbers[-1]))
    following = base64.urlsafe_b64encode(place.encode()).decode() if keys[limit:] else None
    return {"jobs": [with_why(jobs[number]) for number in numbers], "next": following}


def groups(select: Select, filters: Mapping[str, Any], by: str, limit: int) -> dict[str, Any]:
    """The largest groups first."""
    counts = ", ".join(f"count(*) FILTER (state = '{state}') AS {state}" for state in STATES)
    rows = select(
        f"""SELECT "{by}" AS value, count(*) AS jobs, {counts}, (sum(count(*)) OVER ())::BIGINT AS total
        FROM jobs WHERE {where(filters)} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {limit}""",
        filters,
    )
    return {"total": max([row.pop("total") for row in rows], default=0), "groups": rows}


def _opened(cursor: str, sort: str) -> tuple[Any, int]:
    try:
        made_for, key, number = json.loads(base64.urlsafe_b64decode(cursor))
    except (ValueError, TypeError, RecursionError):
        made_for = None
    if made_for != sort or not isinstance(key, str | int | float) or not isinstance(number, int):
        raise BadInput("cursor: expected the `next` of an earlier page with the same sort")
    return key, number


def updates(select: Select, job_ids: list[str] | None, after: int | None) -> Rows:
    """The changes of state since that cycle or, with none, each job's latest. Without ids, those of every job."""
    chosen = "true" if job_ids is None else "job_id IN (SELECT unnest($ids::VARCHAR[]))"
    latest = "row_number() OVER (PARTITION BY job_id ORDER BY cycle DESC) = 1"
    return select(
        f"""WITH changes AS (
            FROM stored.job_changes WHERE job IN (SELECT job FROM stored.job_changes WHERE {chosen} AND cycle > $after)
            QUALIFY state IS DISTINCT FROM lag(state) OVER (PARTITION BY job ORDER BY cycle)
        ), exits AS (
            SELECT job_number AS job, state, exit_code FROM jobs
            WHERE state IN ('succeeded', 'failed') AND job_number IN (SELECT job FROM changes)
        )
        SELECT epoch_ms(time) AS time_ms, cycle, job_id, coalesce(name, '') AS name, state,
            coalesce(reason, '') AS reason, exit_code
        FROM changes LEFT JOIN (SELECT job, name FROM stored.submissions) USING (job) LEFT JOIN exits USING (job, state)
        WHERE cycle > $after {f"QUALIFY {latest}" if after is None else ""} ORDER BY cycle, abs(job)""",
        {"after": after or 0} | ({} if job_ids is None else {"ids": job_ids}),
    )
