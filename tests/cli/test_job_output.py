import io

import pytest

from fairlog.cli.job_output import JobNames, JobOutput
from fairlog.executors.tail import Found, Source, Written

FIRST, SECOND = Source("j", 0, 0, 0, "n"), Source("j", 1, 0, 1, "n")


def shown(news, terminal=False):
    file = io.TextIOWrapper(io.BytesIO())
    file.isatty = lambda: terminal
    JobOutput({"j": JobNames("job", [""])}, file).show(news)
    return file.buffer.getvalue()


@pytest.mark.parametrize("code", [b"\x1b]0;title\x07", b"\x1b[2J", b"\x1bc", b"\xc2\x9b2J"])
def test_a_terminal_gets_colours_and_no_other_escape_code(code):
    news = [Found(FIRST), Written(FIRST, b"\x1b[31mred\r" + code)]
    assert shown(news) == b"\x1b[31mred\r" + code
    assert shown(news, terminal=True).startswith(b"\x1b[31mred\r?")


def test_the_lines_of_two_pods_never_mix():
    pieces = [(FIRST, b"a"), (SECOND, b"x\ny"), (FIRST, b"b\n"), (SECOND, b"")]
    assert shown([Found(FIRST), Found(SECOND), *(Written(*each) for each in pieces)]) == b"[1] x\n[0] ab\n[1] y\n"
