"""An executor with the real link to the log, whose pods are only lines in a file, so that it can run very many."""

import logging
import os
import sys
import time
from pathlib import Path

from fairlog.cli.services import start_logging, stop_on_signals, wait_for_log
from fairlog.errors import LogUnavailable
from fairlog.executors.link import End, LeaseChanges, Link

NODES = [f"light-{number}" for number in range(20)]
POD_S = 0.5


class LightExecutor:
    def __init__(self, log, runs):
        self.changes = LeaseChanges(NODES.__contains__)
        self.link = Link(log, "light", self.changes)
        for name in NODES:
            self.link.report(
                "node_reported", name=name, resources={"cpu": 100}, labels={"kind": "light"}, executor="light"
            )
        self.runs = runs.open("a")
        self.ran = set(runs.read_text().splitlines())
        self.ends_at = {}
        self.seen = set()
        self.reconciled = 0
        nodes = [node for name, node in self.link.state.nodes.items() if name in NODES]
        self.changes.leases = {(pod.job.id, pod.lease): None for node in nodes for pod in node.pods}

    def tick(self):
        link = self.link
        link.send_reports()
        link.beat(self.reconciled)
        if not link.follow(0.1):
            return
        for key in self.changes.leases:
            if link.live_lease(key) and key not in self.seen:
                if (line := f"{key[0]} {key[1]}") not in self.ran:
                    self.runs.write(f"{line}\n")
                    self.runs.flush()
                self.seen.add(key)
                self.ends_at[key] = time.monotonic() + POD_S
                link.report_start(key)
        self.changes.leases.clear()
        self.reconciled = link.state.cycle
        for key in [key for key, moment in self.ends_at.items() if moment <= time.monotonic()]:
            del self.ends_at[key]
            link.report_end(key, End("succeeded", 0))


def main():
    stop = stop_on_signals()
    start_logging("light", for_person=False)
    logging.getLogger("fairlog").info("started")
    while log := wait_for_log(None, stop):
        try:
            executor = LightExecutor(log, Path(sys.argv[1]))
        except LogUnavailable:
            continue
        while not stop.is_set():
            executor.link.attempt(executor.tick)
    os._exit(0)


if __name__ == "__main__":
    main()
