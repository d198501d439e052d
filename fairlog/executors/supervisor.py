"""The address at which an AdaptDL job reaches the server. Its library sends no token, so the address holds a secret.

The server and the executors share a key, from which each works out every job's own secret.
"""

import fcntl
import hmac
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairlog.errors import BadInput
from fairlog.events import locks
from fairlog.private_files import write_private

URL_VARIABLE, KEY_VARIABLE = "FAIRLOG_SERVER_URL", "FAIRLOG_SERVER_KEY"
SHORTEST_KEY = 16


def server_folder(data_dir: Path) -> Path:
    return data_dir / "server"


def key_of(data_dir: Path) -> str:
    """Empty if no server has run on this machine, and none is named."""
    if key := os.environ.get(KEY_VARIABLE):
        return key
    file = server_folder(data_dir) / "key"
    return file.read_text() if file.exists() else ""


def servers_key(data_dir: Path) -> str:
    """Made if there is none."""
    if 0 < len(os.environ.get(KEY_VARIABLE, "")) < SHORTEST_KEY:
        raise BadInput(f"{KEY_VARIABLE}: expected at least {SHORTEST_KEY} random characters")
    if not key_of(data_dir):
        write_private(server_folder(data_dir) / "key", secrets.token_hex(32))
    return key_of(data_dir)


def secret_of(key: str, job_id: str) -> str:
    return hmac.new(os.fsencode(key), job_id.encode(), "sha256").hexdigest()[:32]


def supervisor_url(data_dir: Path, job_id: str, *, on_this_machine: bool) -> str:
    """Empty if the job can reach no server. It then runs without one, and sends no hints."""
    url = os.environ.get(URL_VARIABLE) or (_running_here(data_dir) if on_this_machine else "")
    key = key_of(data_dir)
    return f"{url.rstrip('/')}/adaptdl/{job_id}/{secret_of(key, job_id)}" if url and key else ""


@contextmanager
def announced(data_dir: Path, url: str) -> Iterator[None]:
    """Tells this machine's executors where the server is. A lock shows that it still runs."""
    write_private(server_folder(data_dir) / "url", url)
    with (server_folder(data_dir) / "url").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _running_here(data_dir: Path) -> str:
    try:
        with (server_folder(data_dir) / "url").open() as file:
            return "" if locks.take(file, fcntl.LOCK_SH) else file.read()
    except FileNotFoundError:
        return ""
