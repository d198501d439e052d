import json
from datetime import datetime, timedelta
from pathlib import Path

import duckdb
import pyarrow.parquet
import pytest
from typer.testing import CliRunner

from fairlog.cli.app import build_app
from fairlog.errors import BadInput
from tests.projections.story import story
from tests.support.command_line import CommandLine


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with story(tmp_path_factory.mktemp("story")).log as log:
        return log.address


@pytest.fixture
def fairlog(address):
    def fairlog(*words, input=None):
        words = [*map(str, words), "--log", address]
        return CliRunner().invoke(build_app(words), words, input=input, catch_exceptions=False).stdout

    return fairlog


def test_the_command_prints_numbers_as_numbers_and_exits_2_on_anything_but_a_select(address, tmp_path):
    fairlog = CommandLine(address, tmp_path)
    query = (
        "SELECT sum(min_pods) AS huge, 1.50 AS exact, max(finished_at - started_at) AS span FROM jobs WHERE user = $u"
    )
    assert fairlog.rows("sql", query, "--param", "u=cat") == [{"huge": 2, "exact": 1.5, "span": 10800}]
    assert "exactly one SELECT" in fairlog("sql", "DELETE FROM jobs", code=2).stderr


def test_rows_are_saved_in_the_format_of_the_files_name(fairlog, tmp_path):
    for name in ("out.csv", "out.json", "out.parquet"):
        assert fairlog("sql", "SELECT '=1+1' AS text, -2 AS number", "--output", tmp_path / name) == ""
    rows = [{"text": "=1+1", "number": -2}]
    assert (tmp_path / "out.csv").read_text() == "text,number\n'=1+1,-2\n"
    assert json.loads((tmp_path / "out.json").read_text()) == rows
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pylist() == rows
    with pytest.raises(BadInput, match="cast it to VARCHAR"):
        fairlog("sql", "SELECT TIMESTAMP '200000-01-01'", "--output", tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text()) == rows
    assert len(list(tmp_path.iterdir())) == 3


def test_parquet_keeps_every_column_under_its_own_name_and_with_its_type(fairlog, tmp_path):
    query = "SELECT 1 AS a, TIMESTAMP '2026-03-01 14:30' AS a, INTERVAL 1 HOUR AS a"
    fairlog("sql", query, "--output", tmp_path / "out.parquet")
    row = {"a": 1, "a_": datetime(2026, 3, 1, 14, 30), "a__": timedelta(hours=1)}
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pylist() == [row]


def test_the_schema_names_a_file_that_duckdb_opens(fairlog):
    shown = fairlog("sql", "--schema")
    with duckdb.connect(Path(shown.splitlines()[-1].partition(": ")[2]), read_only=True) as connection:
        assert connection.execute("SELECT count(*) FROM leases").fetchall() == [(8,)]
    columns = json.loads(fairlog("sql", "--schema", "--format", "json"))
    assert {"view": "leases", "column": "cpu", "type": "DOUBLE", "description": "Cores."} in columns


def test_an_audits_sql_gives_the_audits_answer(fairlog):
    assert len({each["name"] for each in json.loads(fairlog("audit", "--format", "json")) if each["question"]}) == 15
    words = "audit", "bill", "--from", "6h ago", "--param", "rates=A100=2,T4=0.5"
    answer = fairlog(*words, "--format", "json")
    assert [row["cost"] for row in json.loads(answer)] == [48, 4]
    saved_on_windows = "\ufeff" + fairlog(*words, "--show-sql").replace("\n", "\r\n")
    assert fairlog("sql", "-", "--format", "json", input=saved_on_windows) == answer


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["sql"], "give either a query"),
        (["sql", "SELECT 1", "--output", "x.xlsx"], "--output"),
        (["sql", "SELECT 1", "--timeout", "0"], "--timeout"),
        (["sql", "SELECT 1", "--memory", "lots"], "--memory"),
        (["audit", "--queue", "a"], "name the audit"),
        (["audit", "bill", "--show-sql", "--output", "x.csv"], "--show-sql gives none"),
        (["audit", "bill", "--param", "limits=1"], "no parameter limits"),
    ],
)
def test_bad_flags_are_named(fairlog, words, message):
    with pytest.raises(BadInput, match=message):
        fairlog(*words)
