"""The audits' parameters: what each means, and how a user's value becomes SQL."""

import math
from collections.abc import Mapping
from datetime import datetime, tzinfo
from typing import Any

from fairlog.errors import BadInput
from fairlog.projections.lookup import find_job
from fairlog.projections.moments import parse_moment, parse_period, parse_zone, to_ms, to_timestamp
from fairlog.projections.query import Session
from fairlog.projections.schema import literal

PARAMETERS = {
    "since": "The period's start. Default: the beginning.",
    "until": "The period's end, which is not part of it. Default: none.",
    "period": "Instead of both: a year, a month or a day, as in `2026-03` or `last month`.",
    "zone": "The time zone of days, of `period` and of times that name none, as in `Europe/Berlin`. Default: UTC.",
    "at": "The moment in question. Default: now.",
    "queue": "Only this queue and those below it.",
    "job": "A job's id or name.",
    "node": "Only this node.",
    "rows": "The most rows to give. Default: 100.",
    "rates": "What a GPU-hour of each model costs, as in `A100=2.5,T4=0.4`.",
    "model_label": "The node label that names the GPU model. Default: `nvidia.com/gpu.product`.",
    "project_label": "The job label that names the project. Default: `project`.",
}
_LONGEST_WAIT = """
    SELECT job_id FROM jobs
    ORDER BY date_diff('millisecond', submitted_at, coalesce(started_at, finished_at, $now)) DESC, job_number LIMIT 1
"""
_KNOWN = {
    "queue": "SELECT DISTINCT queue FROM stored.queue_changes ORDER BY 1",
    "node": "SELECT DISTINCT node FROM node_history ORDER BY 1",
}


def literals(given: dict[str, Any], now_ms: int, session: Session | None, needs_job: bool) -> dict[str, str]:
    """SQL for every parameter. With a session, names are checked against the log."""
    zone = parse_zone(str(given.get("zone", "UTC")))
    moments = _moments(given, now_ms, zone)
    names = {key: str(given[key]) if key in given else None for key in ("queue", "node", "job")}
    if session:
        for key, query in _KNOWN.items():
            if key in given and names[key] not in (known := session.run(query)[key].to_pylist()):
                raise BadInput(f"{key}: there is no {key} named {names[key]}; there are {_some(known)}")
        if names["job"] is not None:
            names["job"] = find_job(session.run, names["job"]).job_id
        elif needs_job:
            names["job"] = next(iter(session.run(_LONGEST_WAIT, {"now": moments["now"]})["job_id"].to_pylist()), None)
    return {
        **{key: f"TIMESTAMP '{moment}'" for key, moment in moments.items()},
        **{key: "NULL::VARCHAR" if name is None else literal(name) for key, name in names.items()},
        "zone": literal(str(zone)),
        "rows": _count(given.get("rows", 100)),
        "rates": _rates(given.get("rates", {})),
        "model_label": _label(given.get("model_label", "nvidia.com/gpu.product")),
        "project_label": _label(given.get("project_label", "project")),
    }


def _moments(given: dict[str, Any], now_ms: int, zone: tzinfo) -> dict[str, datetime]:
    now = to_timestamp(now_ms)
    moments = {"since": datetime(1, 1, 1), "until": datetime(9999, 1, 1), "at": now, "now": now}
    moments |= {key: _moment(key, given[key], now_ms, zone) for key in moments if key in given}
    if "period" in given:
        if "since" in given or "until" in given:
            raise BadInput("period: give this, or since and until, not both")
        moments["since"], moments["until"] = map(to_timestamp, parse_period(str(given["period"]), now_ms, zone))
    if moments["since"] >= moments["until"]:
        raise BadInput("since: the period must begin before it ends")
    return moments


def _moment(key: str, value: object, now_ms: int, zone: tzinfo) -> datetime:
    try:
        time_ms = to_ms(value, zone) if isinstance(value, datetime) else parse_moment(str(value), now_ms, zone)
        return to_timestamp(time_ms)
    except BadInput as error:
        raise BadInput(f"{key}: {error}") from None


def _some(names: list[str]) -> str:
    return ", ".join(names[:10]) + (" and more" if len(names) > 10 else "") if names else "none"


def _count(value: object) -> str:
    if not (str(value).isascii() and str(value).isdigit() and len(str(value)) < 10 and int(str(value))):
        raise BadInput("rows: expected a whole number from 1 to 999999999")
    return str(value)


def _rates(value: object) -> str:
    pairs = (
        value.items() if isinstance(value, Mapping) else (each.rpartition("=")[::2] for each in str(value).split(","))
    )
    try:
        rates = {str(model).strip(): float(rate) for model, rate in pairs}
    except (TypeError, ValueError):
        rates = {"": 0}
    if not all(model and 0 <= rate < math.inf for model, rate in rates.items()):
        raise BadInput("rates: expected MODEL=NUMBER pairs, such as A100=2.5,T4=0.4")
    entries = ", ".join(f"{literal(model)}: {rate!r}" for model, rate in rates.items())
    return f"(MAP {{{entries}}}::MAP(VARCHAR, DOUBLE))"


def _label(key: object) -> str:
    """As a JSON pointer, in which a label's dots mean nothing."""
    return literal("/" + str(key).replace("~", "~0").replace("/", "~1"))
