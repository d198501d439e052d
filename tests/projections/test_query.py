import os
from datetime import timedelta

import pytest

from fairlog.errors import BadInput
from fairlog.events.address import open_log
from fairlog.projections import query as queries
from fairlog.projections.query import Limits, Session, run_sql
from tests.projections.reading import tuples
from tests.projections.story import hour
from tests.support.command_line import children_with


def test_parameters_are_bound(session):
    query = "SELECT job_id FROM jobs WHERE submitted_at = $at AND name <> $name"
    assert run_sql(session.log, query, {"at": hour(4), "name": "'; --"}).to_pylist() == [{"job_id": "urgent"}]
    assert tuples(session.run("SELECT ? + 1;", [1])) == [(2,)]


def test_a_span_is_a_duration_and_the_zone_is_utc(session):
    query = "SELECT finished_at - submitted_at, current_setting('TimeZone') = 'UTC' FROM jobs WHERE name = 'big'"
    assert tuples(session.run(query)) == [(timedelta(hours=16), True)]


def test_the_views_can_be_seen_as_of_a_cycle(session):
    query = "SELECT state FROM jobs WHERE name = 'urgent'"
    states = [tuples(session.run(query, until_cycle=cycle)) for cycle in (4, 5, 7, None)]
    assert states == [[], [("queued",)], [("running",)], [("succeeded",)]]


@pytest.mark.parametrize(
    "sql",
    [
        "",
        "-- nothing",
        "SELECT 1; SELECT 2",
        "DROP VIEW jobs",
        "CREATE TABLE t AS SELECT 1",
        "COPY (SELECT 1) TO '{segment}'",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO '{segment}'",
        "WITH done AS (COPY (SELECT 1) TO '{segment}' (USE_TMP_FILE false)) FROM done",
        "WITH a AS (FROM jobs), b AS (COPY a TO '{segment}' (USE_TMP_FILE false)) SELECT 1 UNION SELECT 2",
        "WITH gone AS (DELETE FROM jobs RETURNING *) FROM gone",
        "ATTACH '{outside}.db'",
        "SET enable_external_access = true",
        "/* é */ pragma version",
        "CALL pragma_version()",
    ],
)
def test_only_one_select_is_taken(session, sql, tmp_path):
    segment = session.manifest.path(session.manifest.segments[0].file)
    before = segment.read_bytes()
    with pytest.raises(BadInput, match="exactly one SELECT"):
        session.run(sql.format(segment=segment, outside=tmp_path / "x"))
    assert (segment.read_bytes(), list(tmp_path.iterdir())) == (before, [])


@pytest.mark.parametrize(
    "source",
    [
        "json_execute_serialized_sql(json_serialize_sql('SELECT 1'))",
        "jobs, (SELECT (FROM system.main.\"Query\"('SELECT 1')))",
        "add_grammar_extension('a')",
        "checkpoint()",
    ],
)
def test_no_function_runs_a_statement_or_changes_the_session(session, source):
    with pytest.raises(BadInput, match="there is no table function"):
        session.run(f"FROM {source}")


@pytest.mark.parametrize(
    "sql",
    [
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) FROM n",
        "WITH a AS (VALUES (1)), b AS (FROM a UNION FROM RANGE(2)), c AS (DESCRIBE jobs) FROM b, c, unnest([1])",
        "PIVOT jobs ON state IN ('failed') USING count(*) GROUP BY queue",
        "SUMMARIZE queues",
        "SHOW TABLES",
        "FROM jobs, json_each(resources)",
    ],
)
def test_every_form_of_reading_is_taken(session, sql):
    assert session.run(sql).num_rows


@pytest.mark.parametrize(
    "sql", ["FROM '{}/own.csv'", "FROM read_text('{}/own.csv')", "FROM glob('{}/*')", "FROM read_blob('{log}')"]
)
def test_no_other_file_is_read(session, sql, tmp_path):
    (tmp_path / "own.csv").write_text("a\n1\n")
    with pytest.raises(BadInput, match="Permission Error"):
        session.run(sql.format(tmp_path, log=session.log.folder / "log.sqlite"))


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELEC 1", "Parser Error"),
        ("SELECT stat FROM jobs", "Candidate bindings"),
        ("SELECT name::INT FROM jobs", "Conversion Error"),
        ("SELECT $missing", "missing"),
        ("SELECT 1\0; DROP VIEW jobs", "not UTF-8 text"),
        ("SELECT '\udcff'", "not UTF-8 text"),
    ],
)
def test_a_fault_is_bad_input_with_duckdbs_message(session, sql, message):
    with pytest.raises(BadInput, match=message):
        session.run(sql)


def test_a_query_is_stopped_at_its_time_limit_and_the_next_one_runs(session):
    with Session(session.log, Limits(timeout_s=0.3)) as hurried:
        for sql in (
            "SELECT sum(hash(range)) FROM range(1_000_000_000_000)",
            "SELECT levenshtein(repeat('a', 300_000), repeat('b', 300_000))",  # one call, which DuckDB cannot interrupt
        ):
            with pytest.raises(BadInput, match=r"time limit of 0\.3 s"):
                hurried.run(sql)
        assert tuples(hurried.run("SELECT 1")) == [(1,)]


def test_a_query_is_stopped_at_its_memory_limit(session):
    with Session(session.log, Limits(memory_bytes=2**25)) as small:
        for sql in ("SELECT list(range) FROM range(1_000_000_000)", "SELECT repeat('x', 2_000_000_000)"):
            with pytest.raises(BadInput, match="memory limit of 32 MiB"):
                small.run(sql)


def test_earlier_queries_take_nothing_from_a_later_ones_memory(session):
    run_sql(session.log, "FROM jobs")
    with Session(session.log, Limits(memory_bytes=2**28)) as small:
        for _ in range(2):
            assert tuples(small.run("SELECT count(DISTINCT range) FROM range(3_000_000)")) == [(3_000_000,)]


def sandboxes():
    return {each.pid for each in children_with("sandbox.py")}


def test_the_next_query_starts_no_process_and_finds_nothing_of_the_last(session, tmp_path):
    run_sql(session.log, "FROM jobs")
    before, segment = sandboxes(), session.manifest.path(session.manifest.segments[0].file)
    with open_log(tmp_path, create=True) as empty, Session(empty) as other:
        assert sandboxes() <= before
        assert other.run("FROM jobs").num_rows == 0
        with pytest.raises(BadInput, match="Permission"):
            other.run("FROM read_parquet(?)", [str(segment)])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_does_not_share_its_parents_idle_child(session):
    run_sql(session.log, "SELECT 1")
    if not (pid := os.fork()):
        os._exit(queries._idle.qsize())
    assert os.waitpid(pid, 0)[1] == 0 and not queries._idle.empty()
