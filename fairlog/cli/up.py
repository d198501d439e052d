"""`up`: every service on this machine, each a process of its own."""

import logging
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Annotated

import typer

from fairlog.cli.node_options import LabelsOption, NodeOption, PoolOption, ResourcesOption, StopPodsOption, node_from
from fairlog.cli.options import LogOption
from fairlog.cli.server import LOOPBACK, CertOption, HostOption, KeyOption, ProxyOption
from fairlog.cli.services import is_on_kafka, start_logging, stop_on_signals, wait_for_log
from fairlog.errors import BadInput, FairlogError
from fairlog.events import locks

CRASHES = 3  # of one service within CRASH_WINDOW_S, at which `up` gives up
CRASH_WINDOW_S = 60.0
logger = logging.getLogger(__name__)


def up(
    node: NodeOption = None,
    resources: ResourcesOption = None,
    labels: LabelsOption = None,
    pool: PoolOption = None,
    stop_pods: StopPodsOption = False,
    port: Annotated[
        int | None,
        typer.Option("--port", min=0, max=65_535, metavar="N", help="Also serve the console and the HTTP API there."),
    ] = None,
    host: HostOption = LOOPBACK,
    tls_cert: CertOption = None,
    tls_key: KeyOption = None,
    behind_proxy: ProxyOption = False,
    log: LogOption = None,
) -> None:
    """Run every service on this machine, until Ctrl-C.

    Pods that are running then go on, and the next `up` adopts them.
    """
    from fairlog.events.log import refuse_simulated
    from fairlog.executors.local.folder import intents_folder
    from fairlog.server.listening import Listening

    if port is not None:
        Listening(host, port, tls_cert, tls_key, behind_proxy).check()
    elif host != LOOPBACK or tls_cert or tls_key or behind_proxy:
        raise BadInput("--host, --tls-cert, --tls-key and --behind-proxy need --port")
    stop = stop_on_signals()
    start_logging("up", for_person=True)
    name = node_from(node, resources, labels, pool).name
    if not (opened := wait_for_log(log, stop)):
        return
    with opened:
        refuse_simulated(opened)
    executor = ["executor", f"--node={name}", *([f"--pool={pool}"] if pool else []), *["--stop-pods"] * stop_pods]
    executor += [f"--resources={each}" for each in resources or ()] + [f"--label={each}" for each in labels or ()]
    commands = [["scheduler"], executor, ["projector"], *([["ingester"]] if is_on_kafka(opened) else [])]
    if port is not None:
        given = {"--port": port, "--host": host, "--tls-cert": tls_cert, "--tls-key": tls_key}
        flags = [f"{flag}={value}" for flag, value in given.items() if value is not None]
        commands.append(["server", *flags, *["--behind-proxy"] * behind_proxy])
    folder = intents_folder(opened.data_dir, name)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / ".up.lock").open("a") as lock:
        if _take_turn(lock, stop):
            logger.info("starting; Ctrl-C stops it", extra={"log": opened.address})
            with _running(commands, opened.address) as services:
                while not stop.wait(0.2):
                    for service in services:
                        service.check()
    logger.info("stopped")


def _take_turn(lock: IO[str], stop: threading.Event) -> bool:
    if not locks.take(lock):
        logger.warning("another `fairlog up` already runs this node on this log; standing by until it stops")
    while not stop.is_set() and not locks.take(lock, wait_s=0.2, pause_s=0.2):
        pass
    return not stop.is_set()


class Service:
    """`fairlog run` in a child process, which stops when its standard input closes, so it never outlives us."""

    def __init__(self, command: Sequence[str], address: str) -> None:
        self._name = command[0]
        self._command = [sys.executable, "-P", "-m", "fairlog", "run", *command, "--supervised", f"--log={address}"]
        self._crashes: list[float] = []
        self._start()

    def _start(self) -> None:
        self._process = subprocess.Popen(self._command, stdin=subprocess.PIPE)

    def check(self) -> None:
        """Restarts it if it has crashed. One that stopped of its own accord has said why."""
        if not (code := self._process.poll()):
            return
        how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        now = time.monotonic()
        self._crashes = [*(each for each in self._crashes if now - each < CRASH_WINDOW_S), now]
        if code == BadInput.exit_code or len(self._crashes) >= CRASHES:
            raise FairlogError(f"the {self._name} {how} and cannot be kept running, so all services were stopped")
        logger.error(f"the {self._name} {how}; starting it again")
        self.tell_to_stop()
        self._start()

    def tell_to_stop(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()

    def wait(self) -> None:
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            logger.info(f"waiting for the {self._name} to stop", extra={"pid": self._process.pid})
            self._process.wait()


@contextmanager
def _running(commands: Sequence[Sequence[str]], address: str) -> Iterator[list[Service]]:
    services = [Service(command, address) for command in commands]
    try:
        yield services
    finally:
        for service in services:
            service.tell_to_stop()
        for service in services:
            service.wait()
