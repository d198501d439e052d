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
    return Audit(name, question, " ".join(note), tuple(each for each in PARAMETERS if each in used), sql)


def run_audit(log: Log, name: str, /, *, limits: Limits = DEFAULT_LIMITS, **parameters: Any) -> pyarrow.Table:
    audit = checked_audit(name, parameters)
    with Session(log, limits) as session:
        return session.run(_filled(audit, parameters, log, session))


def audit_sql(log: Log | None, name: str, /, **parameters: Any) -> str:
    """The query with its parameters written in, ready for `run_sql`. Without a log, names are taken as given."""
    audit = checked_audit(name, parameters)
    if log is None:
        return _filled(audit, parameters, None, None)
    with Session(log) as session:
        return _filled(audit, parameters, log, session)


def checked_audit(name: str, given: dict[str, Any]) -> Audit:
    audit = find_audit(name)
    if extra := [key for key, value in given.items() if value is not None and key not in audit.parameters]:
        raise BadInput(f"the audit {name} has no parameter {extra[0]}; it takes {', '.join(audit.parameters)}")
    return audit


def _filled(audit: Audit, given: dict[str, Any], log: Log | None, session: Session | None) -> str:
    # Simulated time stops with the last cycle. Real time goes on while nothing happens.
    last_cycle_ms = session.manifest.time_ms if session else 0
    now_ms = last_cycle_ms if log and log.simulated else max(last_cycle_ms, time.time_ns() // 1_000_000)
    needs_job = "job" in audit.parameters and "$job IS NULL" not in audit.sql
    values = literals({key: value for key, value in given.items() if value is not None}, now_ms, session, needs_job)
    return _PARAMETER.sub(lambda found: values[found[1]], audit.sql)
