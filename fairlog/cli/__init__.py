"""The command line. `app.py` lists the commands; each lives in a module that is cheap to import."""

import atexit
import gc
import io
import os
import sys

from fairlog.collector import collect_rarely
from fairlog.errors import FairlogError

_QUERYING = ("audit", "explain", "jobs", "logs", "sql")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the locale may not hold every name
    try:
        if sys.argv[1:2] != ["run"]:
            _hurry()
        from fairlog.cli.app import build_app

        try:
            build_app(sys.argv[1:])(prog_name="fairlog")
        finally:
            sys.stdout.flush()
    except FairlogError as error:
        from fairlog.cli.output import say

        say(f"error: {error}")
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # Or Python's own flush at exit would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)


def _hurry() -> None:
    """For a command that a person waits for."""
    collect_rarely()
    atexit.register(gc.freeze)  # modules and states need not be freed one by one
    if sys.argv[1:2] and sys.argv[1] in _QUERYING and "--help" not in sys.argv:
        from fairlog.projections.query import warm_up

        warm_up()  # DuckDB loads there while the rest loads here
    if sys.stderr.isatty():
        from fairlog.progress import show_progress

        show_progress()
