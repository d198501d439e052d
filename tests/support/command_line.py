"""The real `fairlog` command, in real processes."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil

from fairlog.executors.local.processes import ProcessTable, send
from tests.support.tools import eventually

FAIRLOG = [sys.executable, "-m", "fairlog"]


class CommandLine:
    """Runs in `folder` on one log. At the end it kills whatever it started, pods included."""

    def __init__(self, address, folder, **variables):
        self.address, self.folder = address, folder
        self.data = folder / "data"
        self.env = {**os.environ, "FAIRLOG_LOG": address, "XDG_DATA_HOME": str(self.data), **variables}
        self.started = []

    def __call__(self, *words, code=0, input=""):
        done = subprocess.run(
            [*FAIRLOG, *words], cwd=self.folder, env=self.env, input=input, capture_output=True, text=True, timeout=90
        )
        assert done.returncode == code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def rows(self, command, *words, **keys):
        return json.loads(self(command, "--format", "json", *words, **keys).stdout)

    def start(self, *words, program=FAIRLOG):
        """In the background. `.said()` gives all that it has printed."""
        file = self.folder / f"started-{len(self.started)}.txt"
        with file.open("w") as output:
            process = subprocess.Popen(
                [*program, *words],
                cwd=self.folder,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        process.said = file.read_text
        self.started.append(process)
        return process

    def up(self, *words):
        process = self.start("up", "--node", "here", "--resources", "cpu=8,gpu=2", *words)
        eventually(lambda: "the node is ready" in process.said() or process.poll() is not None)
        assert process.poll() is None, process.said()
        return process

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        table = ProcessTable()
        for pod in [*self.folder.glob("*/executor/pods/*"), *self.data.glob("fairlog/*/pods/*")]:
            send(signal.SIGKILL, table.members(pod, None))


def service_of(up, name):
    return next((child for child in psutil.Process(up.pid).children() if name in _words(child)), None)


def children_with(text):
    """This process's, by part of their command line."""
    return [child for child in psutil.Process().children() if any(text in word for word in _words(child))]


def _words(process):
    with suppress(psutil.Error):
        return process.cmdline()
    return []
