"""The child process that runs users' SQL. DuckDB's own limits are soft, so the system enforces them here.

It reads pickled requests from its parent and answers each with Arrow bytes or a fault. It imports nothing of fairlog.
"""

import pickle
import re
import resource
import signal
import sys
from datetime import timedelta
from typing import Any

import duckdb
import pyarrow as pa

OVERHEAD_BYTES = 700_000_000  # for the interpreter, its libraries and their threads' stacks
STOP_GRACE_S = 1.0  # before a query that ignores its time limit is killed
# Other table functions run statements of their own, or change the session.
_ONLY_READS = re.compile(
    r"range|generate_series|unnest|repeat|repeat_row|json_each|json_tree|histogram|histogram_values|glob|read_\w+"
    r"|parquet_\w+|pg_timezone_names|pragma_(table_info|version)|duckdb_(columns|functions|keywords|settings|types|views)"
)
_PARSED = """
SELECT tree ->> '$.error', tree ->> '$..query_node.type', tree ->> '$..function.function_name'
FROM (SELECT json_serialize_sql($sql) AS tree)
"""


def connect(files: list[str], timeout_s: float, memory_bytes: int) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "memory_limit": f"{memory_bytes}B",
            "threads": min(4, pa.cpu_count()),
            "temp_directory": "",
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
        }
    )
    quoted = ", ".join("'" + file.replace("'", "''") + "'" for file in files)
    connection.execute(
        f"SET TimeZone = 'UTC'; SET enable_progress_bar = false; SET max_execution_time = {timeout_s * 1000:.0f};"
        "SET parquet_metadata_cache = true;"  # no segment ever changes
        f"SET allowed_paths = [{quoted}]; SET enable_external_access = false; SET lock_configuration = true"
    )
    for limit, most in ((resource.RLIMIT_DATA, memory_bytes + OVERHEAD_BYTES), (resource.RLIMIT_FSIZE, 0)):
        _, hard = resource.getrlimit(limit)
        resource.setrlimit(limit, (most if hard == resource.RLIM_INFINITY else min(most, hard), hard))
    return connection


def reading_statement(connection: duckdb.DuckDBPyConnection, sql: str) -> duckdb.Statement:
    """DuckDB lets COPY overwrite any file that may be read, and counts a COPY in a WITH clause as a SELECT."""
    statements = connection.extract_statements(sql)
    [(is_no_select, clauses, functions)] = connection.execute(_PARSED, {"sql": sql}).fetchall()
    reads = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE"}.issuperset(clauses)
    if len(statements) != 1 or is_no_select != "false" or not reads:
        raise duckdb.ParserException("expected exactly one SELECT statement")
    if refused := [name for name in functions if not _ONLY_READS.fullmatch(name)]:
        raise duckdb.CatalogException(f"there is no table function {refused[0]} here")
    return statements[0]


def select(connection: duckdb.DuckDBPyConnection, sql: str, parameters: Any) -> pa.Table:
    table: pa.Table = connection.execute(reading_statement(connection, sql), parameters).to_arrow_table()
    for place, column in enumerate(table.columns):
        if pa.types.is_interval(column.type):  # which Parquet, pandas and Polars do not have
            spans = [
                each and timedelta(30 * each.months + each.days, microseconds=each.nanoseconds // 1000)
                for each in column.to_pylist()
            ]
            table = table.set_column(place, table.column_names[place], pa.array(spans, pa.duration("us")))
    return table


def answer(connection: duckdb.DuckDBPyConnection, sql: str, parameters: Any) -> tuple[str, Any]:
    try:
        table, sink = select(connection, sql, parameters), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        return "rows", sink.getvalue()
    except (duckdb.OutOfMemoryException, MemoryError):
        return "memory", None
    except duckdb.InterruptException:
        return "time", None
    except (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException) as error:
        return "invalid", str(error)
    except Exception as error:
        return "failed", str(error)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    while True:  # until its parent kills it, or dies and so ends the requests
        session, definitions, sql, parameters = pickle.load(requests)
        if session:
            connection, timeout_s = connect(*session), session[1]
        if definitions:
            connection.execute(definitions)
        signal.setitimer(signal.ITIMER_REAL, timeout_s + STOP_GRACE_S)
        reply = answer(connection, sql, parameters)
        signal.setitimer(signal.ITIMER_REAL, 0)
        pickle.dump(reply, replies, protocol=5)
        replies.flush()


if __name__ == "__main__":
    main()
