"""The views. Each is a file in `views/`, whose comments describe it and its columns."""

import glob
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fairlog.projections.manifest import Manifest
from fairlog.projections.tables import JOB_TABLES, SERIES, TABLES

FOLDER = Path(__file__).parent / "views"
# In the manual's order.
VIEWS = (
    *("jobs", "job_states", "leases", "preemptions", "waits", "wait_reasons", "queues", "queue_shares", "pool_usage"),
    *("nodes", "node_history", "settings_changes", "rejections", "events", "cycles"),
)


class View(NamedTuple):
    name: str
    description: str
    columns: dict[str, str]  # with their descriptions
    sql: str


def heading(sql: str) -> list[str]:
    """The comment lines with which a file begins."""
    return re.findall(r"^-- ?(.*)", re.match(r"(--.*\n)*", sql)[0], re.MULTILINE)  # type: ignore[index]


@cache
def views() -> list[View]:
    texts = {name: (FOLDER / f"{name}.sql").read_text() for name in VIEWS}
    return [
        View(name, " ".join(heading(sql)), dict(re.findall(r"(\w+),?  -- (.*)", sql)), sql)
        for name, sql in texts.items()
    ]


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def pattern(file: Path) -> str:
    """DuckDB takes every path to read for a glob. None can match a backslash, and then it tries the path itself."""
    return str(file) if "\\" in str(file) else glob.escape(str(file))


def latest(table: str, key: str) -> str:
    """SQL for the present rows of one of SERIES."""
    newest = f"SELECT {key}, max(cycle) AS cycle FROM recent.{table} GROUP BY ALL"
    return f"FROM recent.{table} SEMI JOIN ({newest}) USING ({key}, cycle)"


def definitions(manifest: Manifest, until_cycle: int | None = None) -> str:
    """SQL that creates every view over the manifest's segments. No segment is read until a query needs it."""
    cycle = manifest.cycle if until_cycle is None else until_cycle
    condition = "" if until_cycle is None else f" WHERE cycle <= {cycle:d}"
    settled, manifest = manifest.settled_by(cycle), manifest._replace(segments=tuple(manifest.segments_at(cycle)))
    bodies = {f"stored.{table}": _scan(manifest, table, condition) or _no_rows(table) for table in TABLES}
    for table in (*JOB_TABLES, *SERIES):
        newer = f"FROM stored.{table} WHERE cycle > {settled}"
        bodies[f"recent.{table}"] = _after(_scan(manifest, f"carried_{table}"), newer)
    bodies |= {view.name: _after(_scan(manifest, f"settled_{view.name}"), view.sql) for view in views()}
    statements = [f"CREATE SCHEMA IF NOT EXISTS {name}" for name in ("stored", "recent")]
    statements += [f"CREATE OR REPLACE VIEW {name} WITH (defer_binding) AS\n{sql}" for name, sql in bodies.items()]
    return "\n;".join([*statements, (FOLDER / "macros.sql").read_text()])


def _scan(manifest: Manifest, table: str, condition: str = "") -> str:
    files = ", ".join(literal(pattern(manifest.path(each.file))) for each in manifest.segments if each.table == table)
    return files and f"FROM read_parquet([{files}], hive_partitioning = false){condition}"


def _no_rows(table: str) -> str:
    return "SELECT " + ", ".join(f'NULL::{kind} AS "{name}"' for name, kind in TABLES[table].items()) + " WHERE false"


def _after(older: str, sql: str) -> str:
    return f"{older} UNION ALL ({sql}\n)" if older else sql
