"""Reads the projections as any DuckDB client does."""

import duckdb

from fairlog.projections.projector import catch_up, database_path
from fairlog.projections.schema import VIEWS


def stock(log, *queries):
    with duckdb.connect(database_path(log), read_only=True, config={"threads": 1}) as connection:
        return [connection.execute(query).fetchall() for query in queries]


def select(log, query):
    catch_up(log)
    return stock(log, query)[0]


def everything(log):
    catch_up(log)
    return dict(zip(VIEWS, stock(log, *(f"FROM {view} ORDER BY ALL" for view in VIEWS)), strict=True))


def tuples(table, columns=""):
    return [tuple(row.values()) for row in table.select(columns.split() or table.column_names).to_pylist()]
