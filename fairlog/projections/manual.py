"""Describes the views and the audits, for `sql --schema` and for the reference part of docs/sql.md.

`python -m fairlog.projections.manual docs/sql.md` brings that page up to date.
"""

import sys
from pathlib import Path

import duckdb

from fairlog.projections.audits import NAMES, find_audit
from fairlog.projections.audits.parameters import PARAMETERS
from fairlog.projections.manifest import Manifest
from fairlog.projections.schema import definitions, views

MARK = "<!-- The rest is written by `python -m fairlog.projections.manual docs/sql.md`. -->\n"


def columns() -> dict[str, list[tuple[str, str, str]]]:
    """Each view's columns, with their types and descriptions."""
    with duckdb.connect() as connection:
        connection.execute(definitions(Manifest("", "", "")))
        found = {view.name: connection.execute(f"DESCRIBE {view.name}").fetchall() for view in views()}
    return {view.name: [(name, kind, view.columns[name]) for name, kind, *_ in found[view.name]] for view in views()}


def reference() -> str:
    lines = ["", "| Audit | Question | Parameters |", "|---|---|---|"]
    for audit in map(find_audit, NAMES):
        lines.append(f"| `{audit.name}` | **{audit.question}** {audit.note} | {', '.join(audit.parameters)} |")
    lines += [
        "",
        "| Parameter | Meaning |",
        "|---|---|",
        *(f"| `{key}` | {text} |" for key, text in PARAMETERS.items()),
    ]
    lines += ["", "## Views"]
    described = columns()
    for view in views():
        lines += ["", f"### {view.name}", "", view.description, "", "| Column | Type | Meaning |", "|---|---|---|"]
        lines += [f"| `{name}` | {kind} | {text} |" for name, kind, text in described[view.name]]
    return "\n".join(lines) + "\n"


def updated(page: str) -> str:
    return page.partition(MARK)[0] + MARK + reference()


if __name__ == "__main__":
    file = Path(sys.argv[1])
    file.write_text(updated(file.read_text()))
