import contextvars
import io
import sys

import pytest

from fairlog import progress as module
from fairlog.progress import progress, show_progress
from tests.support.tools import eventually


@pytest.fixture
def screen(monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(module, "REDRAW_S", 0.001)
    return screen


def on(screen, monkeypatch, work, *, delay_s):
    def run():
        show_progress()
        work()

    monkeypatch.setattr(module, "DELAY_S", delay_s)
    with monkeypatch.context() as patched:
        patched.setattr(sys, "stderr", screen)
        contextvars.copy_context().run(run)
    return screen.getvalue()


def test_the_bar_is_that_of_the_innermost_work_and_goes_when_it_fails(screen, monkeypatch):
    def work():
        with pytest.raises(KeyError), progress("Outer", 200) as outer:
            with progress("Inner") as inner:
                inner(0.25)
                eventually(lambda: "Inner" in screen.getvalue() and "25%" in screen.getvalue())
            outer(150)
            eventually(lambda: "Outer" in screen.getvalue() and "75%" in screen.getvalue())
            raise KeyError

    assert on(screen, monkeypatch, work, delay_s=0).endswith("\x1b[2K")  # erases the line


def test_quick_work_shows_nothing(screen, monkeypatch):
    def work():
        with progress("Quick") as show:
            show(0.5)

    assert on(screen, monkeypatch, work, delay_s=60) == ""
