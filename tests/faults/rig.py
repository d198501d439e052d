"""Every service as a real process, each with a clock and folders of its own, as if on its own machine."""

import json
import os
import struct
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from fairlog.errors import LogUnavailable
from fairlog.events.address import open_log
from tests.faults.ledger import Ledger
from tests.faults.load import Load
from tests.support.command_line import FAIRLOG, CommandLine
from tests.support.tools import eventually

HERE = Path(__file__).parent
REAL_NODE = ["--node=real", "--resources=cpu=32", "--label=kind=real"]
PATIENCE_S = 240


class Service:
    def __init__(self, address, folder, command):
        folder.mkdir()
        self.name, self._command = folder.name, command
        self._shift = folder / "clock-shift"
        self._shift.write_bytes(bytes(8))
        self.cli = CommandLine(
            address,
            folder,
            XDG_CACHE_HOME=str(folder / "cache"),
            PYTHONPATH=os.pathsep.join([str(HERE / "site"), str(HERE.parents[1])]),
            TEST_CLOCK_SHIFT=str(self._shift),
        )

    def start(self):
        if "scheduler" in self.name:
            self.shift_clock(0)  # starting with no leader to ask, it could not tell a wrong clock from downtime
        self.process = self.cli.start(program=self._command)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        eventually(lambda: self.process.said(), PATIENCE_S)  # before that, Python has yet to handle the signal
        self.process.terminate()
        assert self.process.wait(PATIENCE_S) == 0, self.process.said()

    def shift_clock(self, seconds):
        with self._shift.open("r+b") as file:
            file.write(struct.pack("q", seconds))

    def messages(self):
        """Of its present process, every line of which must be JSON."""
        return [json.loads(line)["message"] for line in self.process.said().split("\n")[:-1]]

    def leads(self):
        return [each for each in self.messages() if each.startswith(("leading", "standing"))][-1:] == ["leading"]


class Rig(ExitStack):
    def __init__(self, address, folder, brokers, random, per_second, real_every):
        super().__init__()
        self.address, self.folder, self.brokers, self.random = address, folder, brokers, random
        self.runs = folder / "runs"  # a line for each start of a pod
        self.runs.touch()
        self._pace = per_second, real_every
        commands = {f"scheduler-{number}": [*FAIRLOG, "run", "scheduler"] for number in range(2)}
        for number in range(2 if brokers else 1):
            commands[f"projector-{number}"] = [*FAIRLOG, "run", "projector"]
        for number in range(2 if brokers else 0):
            commands[f"ingester-{number}"] = [*FAIRLOG, "run", "ingester"]
        commands["executor-real"] = [*FAIRLOG, "run", "executor", *REAL_NODE]
        commands["executor-light"] = [sys.executable, "-m", "tests.faults.light_executor", str(self.runs)]
        self.services = {name: Service(address, folder / name, command) for name, command in commands.items()}
        self.cli = CommandLine(address, folder, PYTHONPATH=str(HERE.parents[1]))

    def start(self):
        self.enter_context(self.cli)
        for service in self.random.sample(list(self.services.values()), len(self.services)):
            self.enter_context(service.cli)
            service.start()
        self.log = self.enter_context(self.despite_outages(lambda: open_log(self.address, create=True)))
        self.ledger = Ledger(self.log)
        self.callback(self.ledger.close)
        self.load = Load(self.log, self.runs, self.random.random(), *self._pace)
        self.callback(self.load.abandon)
        self.load.start()
        self.await_progress()

    def named(self, beginning):
        return [service for name, service in self.services.items() if name.startswith(beginning)]

    def leader(self):
        return self.despite_outages(lambda: next((each for each in self.named("scheduler") if each.leads()), None))

    def await_progress(self):
        """Until a job that is submitted from now on has run to its end."""
        made = self.load.made
        self.await_history(lambda: self.ledger.newest_ended >= made)

    def await_history(self, condition, timeout_s=PATIENCE_S):
        self.despite_outages(lambda: self.ledger.catch_up() or condition(), timeout_s)

    def despite_outages(self, condition, timeout_s=PATIENCE_S):
        def attempt():
            self.check_alive()
            with suppress(LogUnavailable):
                return condition()

        return eventually(attempt, timeout_s)

    def check_alive(self):
        """Only a fault may end a service."""
        for service in self.services.values():
            assert service.process.poll() is None, f"{service.name} ended:\n{service.process.said()[-3000:]}"
