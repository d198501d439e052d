"""The views' columns, with the types that DuckDB gives them."""

import duckdb

from fairlog.projections.manifest import Manifest
from fairlog.projections.schema import definitions, views


def columns() -> dict[str, list[tuple[str, str, str]]]:
    """Each view's columns, with their types and descriptions."""
    with duckdb.connect() as connection:
        connection.execute(definitions(Manifest("", "", "")))
        found = {view.name: connection.execute(f"DESCRIBE {view.name}").fetchall() for view in views()}
    return {view.name: [(name, kind, view.columns[name]) for name, kind, *_ in found[view.name]] for view in views()}
