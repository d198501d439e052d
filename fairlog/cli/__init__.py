"""The command line. `app.py` lists the commands; each lives in a module that is cheap to import."""

import io
import os
import sys

from fairlog.errors import FairlogError


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the locale may not hold every name
    try:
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
