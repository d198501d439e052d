"""The ready-made audits. Each is a `.sql` file here, whose first line is its question."""

from __future__ import annotations

import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from fairlog.errors import BadInput
from fairlog.events.log import Log
from fairlog.projections.audits.parameters import PARAMETERS, literals
from fairlog.projections.query import DEFAULT_LIMITS, Limits, Session
from fairlog.projections.schema import heading

if TYPE_CHECKING:
    import pyarrow

NAMES = (
    *("gpu-hours", "bill", "use-and-share", "wait-times", "why-waiting", "started-before", "preempted-by"),
    *("preemption-cost", "preempted-often", "oldest-jobs", "under-guarantee", "idle-gpus", "quota-holders"),
    *("node-jobs", "who-changed"),
)
_PARAMETER = re.compile(r"\$([a-z_]+)")


class Audit(NamedTuple):
    name: str
    question: str
    note: str
    parameters: tuple[str, ...]
    sql: str


def find_audit(name: str) -> Audit:
    if name not in NAMES:
        raise BadInput(f"there is no audit named {name}; there are {', '.join(NAMES)}")
    sql = (Path(__file__).parent / f"{name}.sql").read_text()
    question, *note = heading(sql)
    used = _PARAMETER.findall(sql)
    used += ["period", "zone"] if "since" in used else []
    return Audit(name, question, " ".join(note), tuple(each for each in PARAMETERS if each in used), sql)


def run_audit(log: Log, name: str, /, *, limits: Limits = DEFAULT_LIMITS, **parameters: Any) -> pyarrow.Table:
    """`parameters.py` says what each parameter means. A moment is a datetime, or text such as "2h ago"."""
    checked_audit(name, parameters)
    with Session(log, limits) as session:
        return session.run(audit_sql(session, name, **parameters))


def audit_sql(session: Session | None, name: str, as_of_ms: int | None = None, /, **parameters: Any) -> str:
    """The query with its parameters written in. Without a session, names are taken as given."""
    audit, now_ms = checked_audit(name, parameters), time.time_ns() // 1_000_000
    if session:
        # Simulated time stops with the last cycle. Real time goes on while nothing happens.
        now_ms = max(session.manifest.time_ms, 0 if session.log.simulated else now_ms)
    now_ms = now_ms if as_of_ms is None else as_of_ms
    needs_job = "job" in audit.parameters and "$job IS NULL" not in audit.sql
    values = literals({key: each for key, each in parameters.items() if each is not None}, now_ms, session, needs_job)
    return _PARAMETER.sub(lambda found: values[found[1]], audit.sql)


def checked_audit(name: str, given: dict[str, Any]) -> Audit:
    audit = find_audit(name)
    if extra := [key for key, value in given.items() if value is not None and key not in audit.parameters]:
        raise BadInput(f"the audit {name} has no parameter {extra[0]}; it takes {', '.join(audit.parameters)}")
    return audit
