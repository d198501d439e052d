"""Seeded faults under steady load, and the checks that follow. `make test-faults` makes the long run."""

import argparse
import os
import random
import shutil
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

from fairlog.replay.check import Checker
from fairlog.replay.verify import verify
from fairlog.scheduler.follower import Follower
from tests.faults.faults import ON_EMBEDDED, ON_KAFKA
from tests.faults.rig import Rig
from tests.support.broker import Cluster, fresh_address

FAULT_S = 6  # about what one takes, so that the jobs last as long as the faults
IN_A_ROW = 8  # faults, before it waits for the cluster to recover


def plan(weights, count, chance):
    """Every kind at least once, and the rest in proportion."""
    total = sum(weights.values())
    faults = [fault for fault, weight in weights.items() for _ in range(max(1, count * weight // total))]
    faults += chance.choices(list(weights), list(weights.values()), k=max(0, count - len(faults)))
    return chance.sample(faults, len(faults))


def run(folder, on_kafka, seed, faults=0, jobs=300, outage_s=0, pause_s=0.0, real_every=20, per_second=20):
    """Raises AssertionError if anything was lost. Returns what it counted."""
    chance, started_ms = random.Random(seed), time.time() * 1000
    planned = plan(ON_KAFKA if on_kafka else ON_EMBEDDED, faults, chance)
    with ExitStack() as stack:
        brokers = stack.enter_context(Cluster(folder / "kafka", nodes=3)) if on_kafka else None
        address = fresh_address(brokers.servers) if brokers else str(folder / "log")
        rig = stack.enter_context(Rig(address, folder, brokers, chance, per_second, real_every))
        rig.outage_s = outage_s
        rig.start()
        for number, fault in enumerate(planned, 1):
            elapsed_s = time.time() - started_ms / 1000
            print(f"{elapsed_s:5.0f} s, {rig.load.made} jobs, fault {number}: {fault.__name__}", flush=True)
            fault(rig)
            time.sleep(chance.uniform(0, 2 * pause_s))
            if number % IN_A_ROW == 0:
                rig.await_progress()
        rig.await_progress()
        rig.load.finish(jobs)
        counts = check(rig, started_ms)
    return {"faults": len(planned), **Counter(sorted(fault.__name__ for fault in planned)), **counts}


def expect_none(what, found):
    assert not found, f"{len(found)} {what}: {found[:10]}"


def check(rig, started_ms):
    ledger, load = rig.ledger, rig.load
    rig.await_history(
        lambda: (
            len(ledger.ends) == len(ledger.client_ids)
            and load.acknowledged <= ledger.job_ids.keys()
            and ledger.counts["invalid"] >= load.unreadable
        ),
        600,
    )
    for service in rig.named("scheduler"):
        service.stop()
    ledger.catch_up()

    expect_none("accepted twice", [client_id for client_id, ids in ledger.job_ids.items() if len(ids) > 1])
    wanted = {job: ["cancelled" if name in load.cancelled else "succeeded"] for job, name in ledger.client_ids.items()}
    expect_none("ended wrongly", [(job_id, ends) for job_id, ends in ledger.ends.items() if ends != wanted[job_id]])
    lines = [line.split() for line in rig.runs.read_text().splitlines()]
    runs = Counter(job_id for job_id, _ in lines)
    expect_none("ran twice", [job_id for job_id, count in runs.items() if count > 1 + ledger.second_chances[job_id]])
    expect_none("never ran", [job_id for job_id, ends in wanted.items() if ends == ["succeeded"] and not runs[job_id]])
    # No executor was away for long, so only a clock could have done these.
    assert not ledger.counts["again: lease_expired"] + ledger.counts["again: start_timeout"]
    assert ledger.times_ms == sorted(ledger.times_ms)
    assert started_ms <= ledger.times_ms[0] <= ledger.times_ms[-1] <= time.time() * 1000 + 60_000

    # A cycle from a deposed leader would repeat a number or break the chain.
    verification = verify(rig.log)
    assert verification.ok, verification
    assert verification.rerun == len(ledger.times_ms)
    expect_none("broke a rule", list(Checker().check(rig.log)))
    with closing(Follower(rig.log)) as follower:
        state = follower.catch_up()
    assert not state.jobs
    for projector in rig.named("projector"):
        rows = projector.cli.rows("sql", "SELECT job_id, state FROM jobs")
        assert sorted((row["job_id"], row["state"]) for row in rows) == sorted(state.finished.items())

    others = [service for service in rig.named("") if "scheduler" not in service.name]
    for service in others:
        service.stop()
    for service in rig.named(""):
        for process in service.cli.started:
            assert "Traceback" not in process.said(), process.said()
    real = sum(kind == "real" for _, kind in lines)
    found = {"acknowledged": len(load.acknowledged), "jobs": len(ledger.ends), "real processes": real}
    return found | {"cycles": len(ledger.times_ms), "ran again": len(lines) - len(runs), **ledger.counts}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embedded", action="store_true")
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="fairlog-faults-"))
    os.environ.update(XDG_CACHE_HOME=str(folder / "cache"), XDG_DATA_HOME=str(folder / "data"))
    print(f"seed {options.seed}; each service's log is in {folder}, which is kept if the run fails", flush=True)
    per_second = options.jobs / max(options.faults * FAULT_S, 1)
    pace = {"outage_s": 60, "pause_s": 1.0, "per_second": per_second, "real_every": max(1, round(per_second))}
    for name, count in run(folder, not options.embedded, options.seed, options.faults, options.jobs, **pace).items():
        print(f"{count:9,} {name}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
