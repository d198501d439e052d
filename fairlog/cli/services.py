"""`run`: one service in this process, until SIGTERM or Ctrl-C."""

import json
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import typer

from fairlog.cli import cluster_options as k8s
from fairlog.cli.node_options import LabelsOption, NodeOption, PoolOption, ResourcesOption, StopPodsOption, node_from
from fairlog.cli.options import LogOption
from fairlog.cli.output import moment, plain, printable
from fairlog.errors import LogUnavailable
from fairlog.events.address import open_log
from fairlog.events.log import Log

RETRY_S = 2.0
logger = logging.getLogger(__name__)

SupervisedOption = Annotated[
    bool, typer.Option("--supervised", hidden=True, help="Log for a person, and stop when standard input closes.")
]


def ingester(log: LogOption = None, supervised: SupervisedOption = False) -> None:
    """Check what producers and executors publish to Kafka, and put it in order."""
    run_service("ingester", _ingest, log, supervised)


def scheduler(log: LogOption = None, supervised: SupervisedOption = False) -> None:
    """Decide what runs where. A second one stands by."""
    from fairlog.scheduler.service import serve

    run_service("scheduler", serve, log, supervised)


def projector(log: LogOption = None, supervised: SupervisedOption = False) -> None:
    """Keep the SQL tables up to date."""
    from fairlog.projections.projector import serve

    run_service("projector", serve, log, supervised)


def executor(
    node: NodeOption = None,
    resources: ResourcesOption = None,
    labels: LabelsOption = None,
    pool: PoolOption = None,
    stop_pods: StopPodsOption = False,
    kubernetes: k8s.KubernetesOption = False,
    kubeconfig: k8s.KubeconfigOption = None,
    context: k8s.ContextOption = None,
    cluster: k8s.ClusterOption = None,
    namespace: k8s.NamespacesOption = None,
    ingress_domain: k8s.IngressDomainOption = None,
    keep_finished: k8s.KeepFinishedOption = None,
    log: LogOption = None,
    supervised: SupervisedOption = False,
) -> None:
    """Offer this machine as a node, and run its pods as processes. Or serve a Kubernetes cluster."""
    options: dict[str, Any] = {"kubeconfig": kubeconfig, "context": context, "cluster": cluster, "namespace": namespace}
    options |= {"ingress_domain": ingress_domain, "keep_finished": keep_finished}
    if kubernetes:
        from fairlog.executors.kubernetes.executor import serve as serve_cluster

        k8s.refuse_given("does not go with --kubernetes", node=node, resources=resources, stop_pods=stop_pods)
        run_service(
            "executor", partial(serve_cluster, cluster=k8s.cluster_from(labels, pool, **options)), log, supervised
        )
        return
    k8s.refuse_given("needs --kubernetes", **options)
    from fairlog.executors.local.executor import serve

    local_node = node_from(node, resources, labels, pool)
    run_service("executor", lambda opened, stop: serve(opened, stop, local_node, stop_pods=stop_pods), log, supervised)


def _ingest(log: Log, stop: threading.Event) -> None:
    if is_on_kafka(log):
        from fairlog.ingester.service import serve

        serve(log, stop)
    else:
        logger.info("on the embedded log writers ingest for themselves, so this service has nothing to do")
        stop.wait()


def is_on_kafka(log: Log) -> bool:
    return log.address.startswith("kafka://")


def run_service(
    service: str, serve: Callable[[Log, threading.Event], None], address: str | None, supervised: bool
) -> None:
    stop = stop_on_signals()
    start_logging(service, for_person=supervised or sys.stderr.isatty())
    if supervised:
        threading.Thread(target=_stop_at_end_of_input, args=[stop], daemon=True).start()
    lifecycle = logging.DEBUG if supervised else logging.INFO
    while log := wait_for_log(address, stop):
        with log:
            logger.log(lifecycle, "started", extra={"log": log.address})
            try:
                serve(log, stop)
                break
            except LogUnavailable as error:
                logger.warning("lost the log; starting again", extra={"error": str(error)})
        stop.wait(RETRY_S)
    logger.log(lifecycle, "stopped")


def _stop_at_end_of_input(stop: threading.Event) -> None:
    os.read(0, 1)
    stop.set()


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            # From another thread, since the one that is interrupted may hold the event's lock.
            signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop


def wait_for_log(address: str | None, stop: threading.Event) -> Log | None:
    """Opens or creates the log, however long its brokers take to come up. None if stopped first."""
    while not stop.is_set():
        try:
            return open_log(address, create=True)
        except LogUnavailable as error:
            logger.warning("waiting for the log", extra={"error": str(error)})
            stop.wait(RETRY_S)
    return None


def start_logging(service: str, *, for_person: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(service, for_person))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("fairlog").setLevel(logging.INFO)


class _Formatter(logging.Formatter):
    """One line a record, with whatever it was given as `extra`: JSON, or plain words for a person."""

    STANDARD = frozenset([*vars(logging.makeLogRecord({})), "message"])

    def __init__(self, service: str, for_person: bool) -> None:
        super().__init__()
        self._service, self._for_person = service, for_person

    def format(self, record: logging.LogRecord) -> str:
        level, message = record.levelname.lower(), record.getMessage()
        fields = {key: plain(value) for key, value in vars(record).items() if key not in self.STANDARD}
        trace = self.formatException(record.exc_info) if record.exc_info else ""
        if self._for_person:
            words = [message if level == "info" else f"{level}: {message}"]
            words += [f"{key}={value}" for key, value in fields.items() if value not in (None, "")]
            clock = time.strftime("%H:%M:%S", time.localtime(record.created))
            return f"{clock} {self._service:9} {printable('  '.join(words))}\n{trace}".rstrip()
        head = {"time": plain(moment(int(record.created * 1000))), "level": level, "service": self._service}
        return json.dumps({**head, "message": message, **fields, **({"traceback": trace} if trace else {})})
