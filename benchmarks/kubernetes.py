"""Times the executor creating pods beside kube-scheduler binding as many, on one real API server.

    python -m benchmarks.kubernetes [--nodes 1000] [--pods 10000]

One watch times both, from the first pod that has a node to the last. kube-scheduler goes first, on pods that already
exist and with its rate limit lifted. Its pods stay, so the executor works beside as many foreign pods again.
"""

import argparse
import json
import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path

import psutil

from fairlog import Client
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.log import Stream
from fairlog.scheduler.follower import Follower
from tests.support.command_line import CommandLine
from tests.support.kubernetes import ApiServer
from tests.support.tools import eventually

IDLE_S = 10


def cpu_seconds():
    """Of each process that this one has started."""
    return {child: sum(child.cpu_times()[:2]) for child in psutil.Process().children()}


def placed_pods(server, namespace, version):
    """An item for each pod that gets a node. The server ends a watch that falls behind, so it is resumed."""
    while True:
        params = {"watch": True, "fieldSelector": "spec.nodeName!=", "resourceVersion": version}
        with server.admin.stream("GET", f"api/v1/namespaces/{namespace}/pods", params=params, timeout=600) as watch:
            for line in watch.iter_lines():
                version = re.search(r'"resourceVersion":"([0-9]+)"', line)[1]
                if line.startswith('{"type":"ADDED"'):
                    yield


def placements(server, namespace, count, begin):
    """Calls `begin`, and times the placing of `count` pods."""
    version = server.call("GET", "api/v1/pods?limit=1")["metadata"]["resourceVersion"]
    began = time.monotonic()
    begin()
    with closing(placed_pods(server, namespace, version)) as placed:
        next(placed)
        first, before = time.monotonic(), cpu_seconds()
        list(islice(placed, count - 1))
        seconds = time.monotonic() - first
    used = {child: now - before[child] for child, now in cpu_seconds().items() if now - before[child] > 0.05}
    names = {child: child.cmdline()[4] if "fairlog" in child.cmdline() else child.name() for child in used}
    return {
        "first_pod_after_s": round(first - began, 2),
        "seconds": round(seconds, 2),
        "pods_per_s": round((count - 1) / seconds),
        "cpu_s": {names[child]: round(each, 1) for child, each in used.items()},
    }


def measure(folder, nodes, pods):
    with ExitStack() as stack:
        server = stack.enter_context(ApiServer(folder / "cluster"))
        theirs, ours = server.add_namespace(served=False), server.add_namespace()
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda n: server.add_node(f"node-{n}", cpu=32), range(nodes)))
            list(pool.map(lambda n: bool(server.add_pod(theirs, f"pod-{n}")), range(pods)))
        with ExitStack() as peer:
            bound = placements(server, theirs, pods, lambda: peer.enter_context(server.scheduler()))

        log = stack.enter_context(EmbeddedLog(folder / "log", create=True))
        fairlog = stack.enter_context(CommandLine(log.address, folder))
        follower = stack.enter_context(closing(Follower(log)))
        began = time.monotonic()
        fairlog.start("run", "scheduler")
        executor = fairlog.start(
            *("run", "executor", "--kubernetes", "--kubeconfig", str(server.kubeconfig), "--namespace", ours)
        )
        eventually(lambda: len(follower.catch_up().nodes) == nodes, 600)
        ready_s = time.monotonic() - began
        client = Client(log, confirm=False)
        created = placements(server, ours, pods, lambda: client.submit(image="work", namespace=ours, count=pods))

        def records():
            return log.end(Stream.EVENTS) + log.end(Stream.DECISIONS)

        time.sleep(2)
        before = records()
        time.sleep(IDLE_S)
        return {
            "nodes": nodes,
            "pods": pods,
            "kube_scheduler": bound,
            "fairlog": created,
            "executor_ready_s": round(ready_s, 1),
            "executor_memory_mb": psutil.Process(executor.pid).memory_info().rss // 10**6,
            f"records_written_in_{IDLE_S}_idle_s": records() - before,
            "load_average": round(psutil.getloadavg()[0], 1),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--nodes", type=int, default=1_000)
    parser.add_argument("--pods", type=int, default=10_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(measure(Path(folder), arguments.nodes, arguments.pods), indent=2))


if __name__ == "__main__":
    main()
