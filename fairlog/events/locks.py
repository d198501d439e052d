"""Locks on files, which the system frees when their holder dies."""

import fcntl
import os
import time
from pathlib import Path
from typing import IO

from fairlog.errors import BadInput

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")  # unlike the host's name, the same in all its containers


def take(file: IO[str], mode: int = fcntl.LOCK_EX, wait_s: float = 0.0, pause_s: float = 0.02) -> bool:
    until = time.monotonic() + wait_s
    while True:
        try:
            fcntl.flock(file, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= until:
                return False
            time.sleep(pause_s)
        else:
            return True


def keep_to_this_machine(file: IO[str], folder: Path) -> None:
    """Until `file` is closed. SQLite's processes share memory, so two machines on one network folder would ruin it."""
    here = BOOT_ID.read_text() if BOOT_ID.exists() else os.uname().nodename

    def is_ours() -> bool:
        file.seek(0)
        return file.read() == here

    if take(file) and not is_ours():
        file.truncate(0)
        file.write(here)
        file.flush()
    fcntl.flock(file, fcntl.LOCK_SH)
    if not is_ours():
        raise BadInput(f"--log: another machine is using {folder}; reach it through its server, or use Kafka")
