"""Turns a job's payload into what one pod runs. It inherits nothing from the executor but path, home and locale."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from fairlog.events.requests.limits import TEXT_CHARS
from fairlog.executors.environment import OWN_PREFIX, Member, Peers, process_of
from fairlog.executors.local.processes import CannotStart, Launch
from fairlog.executors.report_file import REPORT_FILE
from fairlog.scheduler.model.jobs import Job, Pod

INHERITED = ("PATH", "HOME", "LANG", "LANGUAGE")  # and LC_*


def launch_for(pod: Pod, payload: Mapping[str, Any], devices: Sequence[str], report_file: Path | None = None) -> Launch:
    """Raises CannotStart, whose message never holds a value."""
    process = process_of(pod, payload)
    if process.get("image") or process.get("pod"):
        raise CannotStart("this node runs processes, not images")
    if not process.get("command"):
        raise CannotStart("the job names no command")
    peers = Peers(pod, payload, partial(host_of, pod.job), shared_hosts=True)
    environment = {
        **{name: value for name, value in os.environ.items() if name in INHERITED or name.startswith("LC_")},
        **peers.framework_variables(),
        **{name: value if isinstance(value, str) else _secret(name, value) for name, value in process["env"].items()},
        **peers.facts(),
        "CUDA_VISIBLE_DEVICES": ",".join(devices),
    }
    if report_file:
        environment[REPORT_FILE] = str(report_file)
    if devices:
        environment["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"  # so that CUDA numbers them as nvidia-smi does
    workdir = process.get("workdir")
    return Launch(process["command"], environment, _from_home(workdir) if workdir else None)


def _from_home(path: str) -> Path:
    return Path.home() / os.path.expanduser(path)  # noqa: PTH111 (Path.expanduser raises for an unknown user)


def host_of(job: Job, member: Member) -> str:
    """A node is named after its machine, unless someone says otherwise."""
    if len({pod.node for pod in job.pods.values()}) == 1:
        return "127.0.0.1"
    return next((pod.node.name for pod in job.pods.values() if (pod.task, pod.index) == member), "127.0.0.1")


def _secret(name: str, reference: Mapping[str, str]) -> str:
    if "secret" in reference:
        raise CannotStart(f"env.{name}: this node has no Kubernetes Secrets; use from_file or from_env")
    if "from_env" in reference:
        source = reference["from_env"]
        if source.startswith(OWN_PREFIX):
            raise CannotStart(f"env.{name}: fairlog's own settings are not passed to jobs")
        if source not in os.environ:
            raise CannotStart(f"env.{name}: the executor's environment lacks the variable that from_env names")
        return os.environ[source]
    file = _from_home(reference["from_file"])
    own_files = {os.path.realpath(value) for key, value in os.environ.items() if key.startswith(OWN_PREFIX)}
    if os.path.realpath(file) in own_files:
        raise CannotStart(f"env.{name}: fairlog's own settings are not passed to jobs")
    try:
        if not file.is_file() or file.stat().st_size > TEXT_CHARS:
            raise CannotStart(f"env.{name}: from_file names no file of at most {TEXT_CHARS} bytes on this node")
        return os.fsdecode(file.read_bytes()).rstrip("\r\n")
    except OSError as error:
        raise CannotStart(f"env.{name}: from_file: {error.strerror}") from None
