"""The ingester service. The Faust app gets a process of its own, since only ending that stops a failed one for sure."""

import subprocess
import sys
import tempfile
import threading
from contextlib import suppress

from fairlog.errors import BadInput, LogUnavailable
from fairlog.events.kafka import KafkaLog
from fairlog.events.log import Log

COMMAND = [sys.executable, "-P", "-m", "fairlog.ingester.faust_app"]
STOP_S = 5.0


def serve(log: Log, stop: threading.Event) -> None:
    """Runs until `stop` is set. After LogUnavailable nothing is lost: open the log again and call it again."""
    if not isinstance(log, KafkaLog):
        raise BadInput("the embedded log needs no ingester: each writer checks and stores its own requests")
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        # The app ends when its input closes, so it does not outlive this process even after a SIGKILL.
        with subprocess.Popen([*COMMAND, log.address], stdin=subprocess.PIPE, stdout=output, stderr=output) as app:
            while app.poll() is None and not stop.wait(0.1):
                pass
            with suppress(subprocess.TimeoutExpired):
                app.communicate(timeout=STOP_S)
            app.kill()
        if stop.wait(0.1):  # a signal to the whole group reaches the app as well
            return
        output.seek(0)
        last_line = output.read().strip().rpartition("\n")[2]
    if app.returncode == BadInput.exit_code:
        raise BadInput(last_line)
    raise LogUnavailable(f"the ingester ended: {last_line or f'exit code {app.returncode}'}")
