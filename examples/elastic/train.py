"""An elastic job with no dependencies: its replicas fit a line together, and carry on from a checkpoint at any size.

Each step, every replica works out a gradient on its part of the batch, and rank 0 adds them up. On SIGTERM they all
stop after the same step, rank 0 writes the checkpoint, and they exit with 143.
"""

import json
import os
import random
import signal
import socket
import sys
import threading
import time
from pathlib import Path

STEPS = int(os.environ.get("STEPS", 2000))
BATCH, SECONDS_FOR_A_SAMPLE = 24, 0.01  # the sleep stands in for a real model's work
RANK, REPLICAS = int(os.environ["ADAPTDL_REPLICA_RANK"]), int(os.environ["ADAPTDL_NUM_REPLICAS"])
MASTER = os.environ["ADAPTDL_MASTER_ADDR"], int(os.environ["ADAPTDL_MASTER_PORT"])
CHECKPOINT = Path(os.environ["ADAPTDL_CHECKPOINT_PATH"]) / f"{os.environ['FAIRLOG_JOB_ID']}.json"
SPEEDUP = [1, 1.9, 2.8, 3.6]  # a real job would measure this, or send AdaptDL's hints
told_to_stop = threading.Event()


def write(file, content):
    """Whole or not at all."""
    file.parent.mkdir(parents=True, exist_ok=True)
    (draft := file.with_suffix(".draft")).write_text(json.dumps(content))
    draft.replace(file)


def connect():
    """Rank 0 gets a line to each other replica, and they one to it. A resize may come before all have started."""
    server, peers = socket.create_server(MASTER) if RANK == 0 else None, []
    while len(peers) < (REPLICAS - 1 if server else 1):
        if told_to_stop.is_set():
            sys.exit(143)
        try:
            if server:
                server.settimeout(0.1)
            peers.append((server.accept()[0] if server else socket.create_connection(MASTER)).makefile("rw"))
        except (TimeoutError, ConnectionRefusedError):
            time.sleep(0.05)
    return peers


def add_up(peers, numbers):
    """Every replica gets the sums over all replicas."""
    if RANK == 0:
        parts = [numbers, *(json.loads(peer.readline()) for peer in peers)]
        numbers = [sum(column) for column in zip(*parts, strict=True)]
    for peer in peers:
        print(json.dumps(numbers), file=peer, flush=True)
    return numbers if RANK == 0 else json.loads(peers[0].readline())


def gradient(step, slope, offset):
    """The batch depends on the step alone, so the result is the same at every size."""
    draw = random.Random(step)
    own = [draw.uniform(-1, 1) for _ in range(BATCH)][RANK::REPLICAS]
    time.sleep(SECONDS_FOR_A_SAMPLE * len(own))
    errors = [(x, slope * x + offset - (3 * x + 2)) for x in own]
    return sum(x * error for x, error in errors) / BATCH, sum(error for _, error in errors) / BATCH


def main():
    signal.signal(signal.SIGTERM, lambda *_: told_to_stop.set())
    step, slope, offset = json.loads(CHECKPOINT.read_text()) if CHECKPOINT.exists() else (0, 0.0, 0.0)
    peers, stopping = connect(), False
    while step < STEPS and not stopping:
        by_slope, by_offset, stopping = add_up(peers, [*gradient(step, slope, offset), told_to_stop.is_set()])
        step, slope, offset = step + 1, slope - by_slope / 2, offset - by_offset / 2
        if RANK == 0:
            print(f"step {step} on {REPLICAS} replicas: y = {slope:.4f} x + {offset:.4f}", flush=True)
            if report_file := os.environ.get("FAIRLOG_REPORT_FILE"):
                write(Path(report_file), {"speedup": SPEEDUP, "progress": round(step / STEPS, 2)})
    if RANK == 0:
        write(CHECKPOINT, (step, slope, offset))
    sys.exit(0 if step >= STEPS else 143)


main()
