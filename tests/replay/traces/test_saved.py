"""Tables as spreadsheets and people save them give the same jobs, or a message that names the cause."""

import csv
import io

import pytest

from fairlog.errors import BadInput
from fairlog.replay.simulation.nodes import read_node_file
from fairlog.replay.traces.reader import read_trace

OWN = "submit,duration,user,cpu\n2024-05-01 09:00:00,7200,ann,8\n2024-05-14 13:05:00,600,bo,2\n"
SACCT = """\
JobID,User,Submit,Elapsed,AllocTRES
1,ann,2024-05-01T09:00:00,01:30:00,"cpu=8,mem=64G"
2,bo,2024-05-14T13:05:00,00:10:05,"cpu=2,mem=4G"
"""
PHILLY = "timestamp,duration,num_gpus,gpu_time,cluster\n2017-10-09 07:01:55,66.0,1,66.0,a\n"
PODS = "name,cpu_milli,memory_mib,num_gpu,gpu_milli\np,12000,16384,1,1000\n"
NODES = "sn,cpu_milli,memory_mib,gpu,model\nn,12000,262144,2,P100\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (file := tmp_path / "table").write_bytes(text.encode())
        return read_node_file(str(file), []) if "P100" in text else read_trace(str(file), **options).jobs

    return read


def rewritten(text, **dialect):
    csv.writer(saved := io.StringIO(), **dialect).writerows(csv.reader(io.StringIO(text)))
    return saved.getvalue()


WAYS = {
    "title": lambda text: "Usage report,,,\n,,,\n" + text,
    "title like YAML": lambda text: "Report: May\n\n" + text,
    "comments": lambda text: "# Columns: name, submit, duration\n# Source: cluster\n" + text,
    "sep line": lambda text: "sep=;\r\n" + rewritten(text, delimiter=";"),
    "empty row first": lambda text: ";;;\r\n" + rewritten(text, delimiter=";"),
    "tabs": lambda text: rewritten(text, delimiter="\t"),
    "bars": lambda text: rewritten(text, delimiter="|") + "|||\r\n",
    "quoted bars": lambda text: rewritten(text, delimiter="|", quoting=csv.QUOTE_ALL),
    "carriage returns": lambda text: text.replace("\n", "\r"),
    "header in words": lambda text: text.replace("_m", " M").replace("num_", "Num ").replace("AllocT", "Alloc T"),
    "exponent": lambda text: text.replace("12000", "1.2000E+04").replace("7200", "7.2E+03"),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_table_is_read_alike_however_it_was_saved(read, way):
    for text in (OWN, SACCT, PHILLY, PODS, NODES):
        assert read(WAYS[way](text)) == read(text)


def test_lines_keep_their_numbers_below_a_title(read):
    with pytest.raises(BadInput, match=r"line 5: cpu: expected a quantity.*not 'two'"):
        read("Report\n\n" + OWN.replace("bo,2", "bo,two"))


def test_among_semicolons_a_comma_is_decimal_and_a_point_may_not_be(read):
    assert read("submit;duration;cpu;memory\n0,5;600,25;2,5;1,5Gi\n") == read(
        "submit,duration,cpu,memory\n0.5,600.25,2.5,1.5Gi\n"
    )
    with pytest.raises(BadInput, match=r"line 2: duration: .*thousands.*'7.200'"):
        read("submit;duration\n0;7.200\n")
    with pytest.raises(BadInput, match=r"line 2: cpu_milli: .*thousands.*'12.000'"):
        read(PODS.replace("12000", "12.000"))


@pytest.mark.parametrize("text", [OWN, SACCT], ids=["own", "sacct"])
def test_a_date_in_another_order_is_never_guessed(read, text):
    def dated(first, second):
        spaced = text.replace("T09", " 09").replace("T13", " 13")
        return spaced.replace("2024-05-01 09:00:00", first).replace("2024-05-14 13:05:00", second)

    with pytest.raises(BadInput, match=r"line 2: .*--time-format.*01/05/2024"):
        read(dated("01/05/2024 09:00", "14/05/2024 13:05"))
    assert read(dated("01/05/2024 09:00", "14/05/2024 13:05"), time_format="%d/%m/%Y %H:%M") == read(text)
    assert read(dated("1 May 2024 9:00", "14 May 2024 13:05"), time_format="%d %b %Y %H:%M") == read(text)
    with pytest.raises(BadInput, match=r"line 3: .*like --time-format"):
        read(dated("01/05/2024 09:00", "14/05/2024 13:05"), time_format="%m/%d/%Y %H:%M")
    with pytest.raises(BadInput, match=r"45413.4 may be a spreadsheet's day numbers"):
        read(dated("45413.375", "45426.5451"))
    assert [job.submit_ms for job in read(dated("0", "45426"))] == [0, 45_426_000]


@pytest.mark.parametrize("text", [NODES + "Total,12000,262144,2,\n", "name,submit,duration\na,5,9\nTotal,5,9\n"])
def test_a_row_of_totals_is_no_job_and_no_node(read, text):
    with pytest.raises(BadInput, match="line 3: this looks like a row of totals"):
        read(text)
