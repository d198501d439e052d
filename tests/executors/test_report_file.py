import os

import pytest

from fairlog.events.requests import Fault
from fairlog.executors.report_file import MAX_BYTES, ReportFile


@pytest.fixture
def file(tmp_path):
    return ReportFile(tmp_path / "report", "mine")


def test_each_content_is_news_once_and_only_of_its_own_job(file):
    assert file.news() is None
    file.path.write_bytes(b'\xef\xbb\xbf{"progress": "0.5", "job_id": "other", "type": "job_cancelled"}\r\n')
    assert file.news() == {"progress": "0.5", "job_id": "mine"}
    assert file.news() is None


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"speedup": [1, 1', "expected JSON"),
        ("[" * 100_000, "expected JSON"),
        ("[1, 2]", "keys and values"),
        ("{}", "expected speedup, hints or progress"),
        ('{"speedup": [1, 0]}', "speedup[1]"),
        ('{"speedup": [1e300]}', "speedup[0]"),
        ('{"progress": NaN}', "progress"),
        ('{"progres": 1}', "did you mean progress"),
        ('{"speedup_multi_node": [1]}', "needs speedup"),
        ('{"hints": {}}', "hints.initBatchSize"),
        (" " * MAX_BYTES + "{}", "larger than"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_report_says_why_once(file, text, words):
    file.path.write_text(text)
    with pytest.raises(Fault) as raised:
        file.news()
    assert words in str(raised.value)
    assert file.news() is None


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to(path.with_name("real"))])
def test_only_a_plain_file_is_read(file, make):
    file.path.with_name("real").write_text('{"progress": 1}')
    make(file.path)
    assert file.news() is None
