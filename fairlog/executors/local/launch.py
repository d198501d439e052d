"""Turns a job's payload into what one pod runs. It inherits nothing from the executor but path, home and locale."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from fairlog.events.requests.limits import TEXT_CHARS
from fairlog.executors.environment import OWN_PREFIX, Member, Peers, process_of
from fairlog.executors.local.account import Account
from fairlog.executors.local.processes import CannotStart, Launch
from fairlog.executors.report_file import REPORT_FILE
from fairlog.scheduler.model.jobs import Job, Pod

INHERITED = ("PATH", "HOME", "LANG", "LANGUAGE")  # and LC_*
READ_TIMEOUT_S = 5


def launch_for(
    pod: Pod,
    payload: Mapping[str, Any],
    devices: Sequence[str],
    report_file: Path | None = None,
    account: Account | None = None,
) -> Launch:
    """Raises CannotStart, whose message never holds a value."""
    process = process_of(pod, payload)
    if process.get("image") or process.get("pod"):
        raise CannotStart("this node runs processes, not images")
    if not process.get("command"):
        raise CannotStart("the job names no command")
    peers = Peers(pod, payload, partial(host_of, pod.job), shared_hosts=True)
    environment = {
        **{name: value for name, value in os.environ.items() if name in INHERITED or name.startswith("LC_")},
        **(account.variables() if account else {}),
        **peers.framework_variables(),
        **{name: _value(name, given, account) for name, given in process["env"].items()},
        **peers.facts(),
        "CUDA_VISIBLE_DEVICES": ",".join(devices),
    }
    if report_file:
        environment[REPORT_FILE] = str(report_file)
    if devices:
        environment["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"  # so that CUDA numbers them as nvidia-smi does
    workdir = process.get("workdir")
    return Launch(process["command"], environment, _from_home(workdir, account) if workdir else None, account)


def _from_home(path: str, account: Account | None) -> Path:
    home = account.home if account else Path.home()
    if path.partition("/")[0] == "~":
        return home / f".{path[1:]}"
    return home / os.path.expanduser(path)  # noqa: PTH111 (Path.expanduser raises for an unknown user)


def host_of(job: Job, member: Member) -> str:
    """A node is named after its machine, unless someone says otherwise."""
    if len({pod.node for pod in job.pods.values()}) == 1:
        return "127.0.0.1"
    return next((pod.node.name for pod in job.pods.values() if (pod.task, pod.index) == member), "127.0.0.1")


def _value(name: str, reference: str | Mapping[str, str], account: Account | None) -> str:
    if isinstance(reference, str):
        return reference
    if "secret" in reference:
        raise CannotStart(f"env.{name}: this node has no Kubernetes Secrets; use from_file or from_env")
    if "from_env" in reference:
        source = reference["from_env"]
        if source.startswith(OWN_PREFIX):
            raise CannotStart(f"env.{name}: fairlog's own settings are not passed to jobs")
        if account:
            raise CannotStart(f"env.{name}: the executor's variables are not for {account.name}; use from_file")
        if source not in os.environ:
            raise CannotStart(f"env.{name}: the executor's environment lacks the variable that from_env names")
        return os.environ[source]
    file = _from_home(reference["from_file"], account)
    own_files = {os.path.realpath(value) for key, value in os.environ.items() if key.startswith(OWN_PREFIX)}
    if os.path.realpath(file) in own_files:
        raise CannotStart(f"env.{name}: fairlog's own settings are not passed to jobs")
    if (content := _read(file, account)) is None or len(content) > TEXT_CHARS:
        raise CannotStart(f"env.{name}: from_file names no readable file of at most {TEXT_CHARS} bytes on this node")
    return os.fsdecode(content).rstrip("\r\n")


def _read(file: Path, account: Account | None) -> bytes | None:
    """In a process, so that it has only the rights of the pod's account."""
    command = ["/bin/sh", "-c", f'test -f "$0" && exec head -c {TEXT_CHARS + 1} "$0"', str(file)]
    options = account.process_options() if account else {}
    try:
        done = subprocess.run(command, capture_output=True, timeout=READ_TIMEOUT_S, check=True, env={}, **options)
    except (OSError, subprocess.SubprocessError):
        return None
    return bytes(done.stdout)
