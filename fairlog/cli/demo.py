"""`demo`: two queues compete for a made-up node, with real processes, in a log of their own."""

import shlex
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fairlog.cli.debugging import print_lines
from fairlog.cli.options import Format
from fairlog.cli.output import print_arrow
from fairlog.errors import FairlogError
from fairlog.events.address import open_log
from fairlog.events.log import Log
from fairlog.events.specs import CPU, DEFAULT, GPU

if TYPE_CHECKING:
    from fairlog.ingester.client import Client

TIMEOUT_S = 120
# It saves its step when told to stop, and resumes there. It outlasts the rival jobs however slow the machine is.
TRAIN = """
saved=$FAIRLOG_JOB_NAME.step
step=$(cat "$saved" 2>/dev/null || echo 0)
trap 'echo $step > "$saved"; echo "told to stop: saved step $step"; exit 143' TERM
echo "training on GPU $CUDA_VISIBLE_DEVICES from step $step"
until [ $step -ge 20 ] && [ -e evaluated ]; do sleep 0.1 & wait; step=$((step + 1)); done
echo "finished at step $step"
"""
EVALUATE = 'echo "evaluating on GPU $CUDA_VISIBLE_DEVICES"; sleep 1; touch evaluated'


def demo(
    log: Annotated[
        str | None, typer.Option("--log", metavar="FOLDER", help="A new folder for its log. Default: a temporary one.")
    ] = None,
) -> None:
    """Run rival queues' jobs, then explain, audit and verify."""
    from fairlog.ingester.client import Client
    from fairlog.replay.history import History
    from fairlog.replay.simulation.folders import new_folder

    folder = (new_folder(log) if log else Path(tempfile.mkdtemp(prefix="fairlog-demo-"))).absolute()
    with open_log(folder, create=True) as opened:
        (work := folder / "work").mkdir(exist_ok=True)
        with _services(opened):
            victim_id, victim = _compete(Client(opened), work)
        _heading(f"What {victim} wrote", f"logs {victim} --attempt N")
        _show_output(opened, victim_id)
        history = History(opened)
        _heading(f"Why was {victim} stopped?", f"explain {victim}")
        print_lines(history.explain(victim_id).lines())
        _heading("What did preemption cost, and who gained?", "audit preemption-cost")
        print_arrow(history.audit("preemption-cost"), Format.TABLE)
        _heading("Does the log hold up?", "replay verify")
        if not (verified := history.verify()):
            raise FairlogError(f"cycle {verified.bad_cycle} does not verify: {verified.problem}")
        print(f"Verified: every hash matches, and all {verified.rerun} cycles, decided again, came out the same.")
    print(f"\nThe log is kept. To look around:\n  export FAIRLOG_LOG={shlex.quote(str(folder))}")
    print('  fairlog jobs\n  fairlog audit\n  fairlog sql "SELECT * FROM leases"')


def _heading(title: str, command: str = "") -> None:
    typer.echo("\n" + typer.style(title, bold=True) + typer.style(command and f"   (fairlog {command})", dim=True))


@contextmanager
def _services(log: Log) -> Iterator[None]:
    from concurrent.futures import ThreadPoolExecutor

    from fairlog.executors.local import executor
    from fairlog.executors.local.machine import LocalNode
    from fairlog.scheduler import service

    node = LocalNode("demo", {CPU: 16_000, GPU: 4_000}, ("0", "1", "2", "3"), {}, DEFAULT)
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        services = [pool.submit(service.serve, log, stop), pool.submit(executor.serve, log, stop, node, stop_pods=True)]
        try:
            yield
        finally:
            stop.set()
            for each in services:
                each.result()


def _compete(client: "Client", work: Path) -> tuple[str, str]:
    """Returns the id and name of a job that was preempted."""
    client.apply(queues=[{"name": "research"}, {"name": "product"}])
    submit = partial(client.submit, resources={"gpu": 1}, workdir=work)
    updates, started = client.watch(timeout=TIMEOUT_S), time.monotonic()
    states: dict[str, str] = {}
    victims = []

    def follow(state: str, count: int) -> None:
        for update in updates:
            states[update.job_id] = update.state
            if update.reason == "preempted":
                victims.append((update.job_id, update.name))
            if update.reason == "preempted" or update.state not in ("pending", "queued"):
                what = "preempted, and queued again" if update.reason == "preempted" else update.state
                print(f"  {time.monotonic() - started:4.1f} s  {update.name:8} {what}", flush=True)
            if update.state == "failed":
                raise FairlogError(f"job {update.name} failed: {update.reason}")
            if list(states.values()).count(state) == count:
                return
        raise FairlogError(f"the demo's jobs had not ended after {TIMEOUT_S} s")

    print("One node with 4 made-up GPUs, two queues of equal weight, and real processes.")
    _heading("Queue research is alone, so it gets all four GPUs", "submit")
    submit(name="train", count=4, queue="research", command=TRAIN)
    follow("running", 4)
    time.sleep(1)
    _heading("Queue product arrives, and takes back its half")
    submit(name="eval", count=2, queue="product", command=EVALUATE)
    follow("succeeded", 6)
    return victims[0]


def _show_output(log: Log, job_id: str) -> None:
    from fairlog.cli.job_output import JobOutput
    from fairlog.cli.lookup import pasts_of
    from fairlog.executors.tail import tail

    past = pasts_of(log, [job_id])[job_id]
    JobOutput({job_id: past.job}, sys.stdout).show(tail(log, [pod for attempt in past.attempts for pod in attempt]))
