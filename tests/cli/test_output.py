import csv
import io
import json
from datetime import datetime, timedelta, timezone
from decimal import Decimal

import pytest

from fairlog.cli.options import Format
from fairlog.cli.output import print_rows


def printed(columns, rows, format):
    print_rows(columns, rows, format, file := io.StringIO())
    return file.getvalue()


def test_json_holds_real_numbers_and_iso_times():
    east = timezone(timedelta(hours=2))
    row = (Decimal("1.5"), Decimal(2**70), float("nan"), datetime(2030, 1, 2, 3), datetime(2030, 1, 2, 5, tzinfo=east))
    assert json.loads(printed("abcdd", [row], Format.JSON)) == [
        {"a": 1.5, "b": 2**70, "c": None, "d": "2030-01-02T03:00:00.000Z", "d_": "2030-01-02T03:00:00.000Z"}
    ]
    assert json.loads(printed("a", [], Format.JSON)) == []


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1"])
def test_csv_keeps_a_formula_as_text_and_a_number_as_a_number(text):
    rows = list(csv.reader(io.StringIO(printed([text, "n"], [(text, -1)], Format.CSV), newline="")))
    assert rows == [["'" + text, "n"], ["'" + text, "-1"]]


def test_a_table_lines_up_and_shows_text_as_text():
    rows = [("[red]\x1b[2J\n", 1.0, None), ("日本", 12.25, "j" * 200)]
    assert printed(("name", "n", "id"), rows, Format.TABLE).splitlines() == [
        "name                n  id",
        r"[red]\x1b[2J\n      1",
        "日本            12.25  " + "j" * 200,
    ]


@pytest.mark.parametrize(("seconds", "text"), [(90, "0:01:30"), (-90, "-0:01:30"), (-0.1, "0:00:00")])
def test_a_table_shows_a_span_with_its_sign(seconds, text):
    assert printed("a", [(timedelta(seconds=seconds),)], Format.TABLE).split() == ["a", text]
