"""What the views say about the cluster, its queues and one job, at one moment."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from fairlog.projections.listing import STATES, Rows, Select, with_why
from fairlog.projections.moments import to_timestamp
from fairlog.projections.schema import latest

POOL_FIGURES = ("cpu", "memory", "gpu", "used_cpu", "used_memory", "used_gpu")
MOST_ROWS = 10_000  # of each list about one job
_PODS = """
SELECT leases.*, lease, (sum(opens_attempt::INT) OVER (ORDER BY lease))::BIGINT AS attempt
FROM (FROM leases WHERE job_number = $job) AS leases
JOIN (SELECT job_id || '-' || lease AS lease_id, lease, opens_attempt FROM stored.pod_leases WHERE job = $job)
    USING (lease_id)
ORDER BY lease
"""
_UNFINISHED = """
SELECT unnest(path) AS queue, state, jobs
FROM (SELECT queue, state, count(*) AS jobs FROM jobs WHERE state IN ('pending', 'queued', 'running') GROUP BY ALL)
JOIN (SELECT queue, list_distinct(list_append(path, queue)) AS path FROM queues) USING (queue)
"""


def overview(select: Select, since_ms: int, until_ms: int, points: int, top: int) -> dict[str, Any]:
    """Each series has the figures that held at each of `points` evenly spaced times."""
    step = max(1, until_ms - since_ms) / (points - 1)
    span = {"since": since_ms, "step": step, "last": points - 1}
    counts = {row["state"]: row["jobs"] for row in select("SELECT state, count(*) AS jobs FROM jobs GROUP BY 1", {})}
    shares = _series(select, "shares", ("pool", "queue"), ("share", "fair_share"), span)
    shares.sort(key=lambda each: -sum(each["share"]) - sum(each["fair_share"]))
    return {
        "pools": pools(select),
        "jobs": {state: counts.get(state, 0) for state in STATES},
        "times": [to_timestamp(since_ms + round(point * step)) for point in range(points)],
        "pool_series": _series(select, "pool_usage", ("pool",), POOL_FIGURES, span),
        "queue_series": shares[:top],
    }


def pools(select: Select) -> Rows:
    return _latest(select, "pool_usage", "pool")


def queues(select: Select) -> Rows:
    rows: dict[str, dict[str, Any]] = {
        row["queue"]: row | {"running": 0, "queued": 0, "pending": 0, "shares": []}
        for row in select("FROM queues ORDER BY path", {})
    }
    for count in select(_UNFINISHED, {}):
        if count["queue"] in rows:
            rows[count["queue"]][count["state"]] += count["jobs"]
    for share in _latest(select, "shares", "pool, queue"):
        if share["queue"] in rows:
            rows[share["queue"]]["shares"].append(share)
    return list(rows.values())


def pods(select: Select, number: int) -> Rows:
    return select(_PODS, {"job": number})


def job(select: Select, number: int) -> dict[str, Any]:
    def preemptions(own: str, other: str) -> Rows:
        return select(
            f"""SELECT preemptions.*, name AS {other}_name FROM preemptions
            LEFT JOIN stored.submissions ON job = {other}_job_number
            WHERE {own}_job_number = $job ORDER BY position LIMIT {MOST_ROWS}""",
            {"job": number},
        )

    return {
        "job": with_why(select("FROM jobs WHERE job_number = $job", {"job": number})[0]),
        "timeline": select(
            f"FROM job_states WHERE job_number = $job ORDER BY cycle LIMIT {MOST_ROWS}", {"job": number}
        ),
        "pods": pods(select, number),
        "preempted_by": preemptions("victim", "claimant"),
        "preempted": preemptions("claimant", "victim"),
    }


def _latest(select: Select, table: str, keys: str) -> Rows:
    return select(f"{latest(table, keys)} ORDER BY {keys}", {})


def _series(select: Select, table: str, keys: Sequence[str], figures: Sequence[str], span: dict[str, Any]) -> Rows:
    point = "least(greatest(ceil((epoch_ms(time) - $since) / $step), 0), $last)::INT"
    values = ", ".join(f"arg_max({each}, cycle) AS {each}" for each in figures)
    changes: dict[tuple[str, ...], dict[int, dict[str, Any]]] = defaultdict(dict)
    for row in select(f"SELECT {', '.join(keys)}, {point} AS point, {values} FROM stored.{table} GROUP BY ALL", span):
        changes[tuple(row[key] for key in keys)][row["point"]] = row
    series = []
    for names, changed in sorted(changes.items()):
        held: dict[str, Any] = {}
        rows = [held := changed.get(each, held) for each in range(span["last"] + 1)]
        lists = {figure: [row.get(figure) or 0 for row in rows] for figure in figures}
        series.append({**dict(zip(keys, names, strict=True)), **lists})
    return series
