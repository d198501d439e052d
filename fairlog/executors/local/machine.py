"""What this machine offers: the CPUs, memory and NVIDIA GPUs that this process may use."""

import logging
import os
import socket
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import psutil

from fairlog.events.requests import Fault, LabelMap, Name, Request
from fairlog.events.requests.fields import Limits
from fairlog.events.specs import CPU, DEFAULT, GPU, GPU_MODEL, MEMORY

MOST_GPUS = 4096
logger = logging.getLogger(__name__)


class LocalNode(NamedTuple):
    name: str
    resources: dict[str, int]
    devices: tuple[str, ...]  # one for each GPU, as CUDA_VISIBLE_DEVICES names it
    labels: dict[str, str]
    pool: str


class _Choices(Request):
    name: Name
    resources: Limits
    labels: LabelMap
    pool: Name = DEFAULT


def local_node(
    name: str | None = None,
    resources: Mapping[str, object] | None = None,
    labels: Mapping[str, str] | None = None,
    pool: str | None = None,
    root: Path = Path("/"),
) -> LocalNode:
    """What is given, as a user writes it, replaces what is found; an amount of 0 withholds a resource. Raises Fault."""
    name = socket.gethostname() if name is None else name
    chosen = _Choices.parse({"name": name, "resources": resources or {}, "labels": labels or {}, "pool": pool})
    installed = _ask_nvidia_smi("uuid")
    devices = _visible(installed)
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    found = {
        CPU: min([cpus * 1000, *_cpu_quotas(root)]),
        MEMORY: min([psutil.virtual_memory().total, *_memory_limits(root)]),
        GPU: len(devices) * 1000,
    }
    offered = {resource: amount for resource, amount in (found | dict(chosen.resources)).items() if amount}
    gpus = offered.get(GPU, 0) // 1000
    if gpus > MOST_GPUS:
        raise Fault(f"a node may have at most {MOST_GPUS} GPUs", "resources")
    devices += [str(len(installed) + number) for number in range(gpus)]  # never one that was hidden from us
    models = {name.replace(" ", "-") for _, name in _ask_nvidia_smi("name")} if installed and gpus else set()
    model = {GPU_MODEL: models.pop()} if len(models) == 1 else {}
    return LocalNode(chosen.name, offered, tuple(devices[:gpus]), model | dict(chosen.labels), chosen.pool)


def _ask_nvidia_smi(field: str) -> list[list[str]]:
    """Each GPU's index and that field."""
    try:
        listing = subprocess.run(
            ["nvidia-smi", f"--query-gpu=index,{field}", "--format=csv,noheader"],
            capture_output=True,
            text=True,
            check=True,
            timeout=30,
        ).stdout
    except FileNotFoundError:
        listing = ""
    except (OSError, subprocess.SubprocessError) as error:
        logger.warning("found no GPUs, because nvidia-smi failed", extra={"error": str(error)})
        listing = ""
    return [[each.strip() for each in line.split(",")] for line in listing.splitlines() if line.count(",") == 1]


def _visible(gpus: list[list[str]]) -> list[str]:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return [index for index, _ in gpus]
    chosen: dict[str, str] = {}
    for entry in map(str.strip, visible.split(",")):
        matches = [uuid for index, uuid in gpus if entry == index or (entry and uuid.startswith(entry))]
        if gpus and entry.startswith("MIG-"):
            matches = [entry]
        if len(matches) != 1:
            break  # as CUDA does, at the first entry that names no device
        chosen.setdefault(matches[0], entry)
    return list(chosen.values())


def _cgroups(root: Path, controller: str) -> Iterator[Path]:
    """This process's control group and those above it, in version 1 or 2. Any of them may set a limit."""
    for line in _read(root / "proc/self/cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (root / "sys/fs/cgroup" / controllers / each for each in (own, *own.parents))


def _cpu_quotas(root: Path) -> Iterator[int]:
    for group in _cgroups(root, "cpu"):
        lines = _read(group / "cpu.max") + _read(group / "cpu.cfs_quota_us") + _read(group / "cpu.cfs_period_us")
        match " ".join(lines).split():
            case [quota, period] if quota.isdigit():
                yield int(quota) * 1000 // int(period)


def _memory_limits(root: Path) -> Iterator[int]:
    for group in _cgroups(root, "memory"):
        lines = _read(group / "memory.max") + _read(group / "memory.limit_in_bytes")
        yield from (int(line) for line in lines if line.isdigit())


def _read(file: Path) -> list[str]:
    try:
        return file.read_text().splitlines()
    except OSError:
        return []
