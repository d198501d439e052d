"""What the executor keeps on disk, under the log's `data_dir`.

open/NODE/LEASE_ID     the intent, from before the pod starts until the log has recorded its end
pods/LEASE_ID/process  who runs it
              stop     why and when it was told to stop
              exit     its exit code
              end      what was reported
              report   what an elastic job says of itself
              output   its standard output and error
              work/    its working folder, unless the job names one. For another account, a link to where that may go
"""

import json
import mmap
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fairlog.executors.local.account import Account

OUTPUT_BYTES = 64 * 2**20  # of a pod's output, the last so many are kept
KEPT_S = 7 * 24 * 3600  # an ended pod's folder is kept so long
LENT_PREFIX = "fairlog-pod-"  # of the temporary folder that holds another account's `work`


def pod_folder(data_dir: Path, lease_id: str) -> Path:
    return data_dir / "pods" / quote(lease_id, safe="")


def intents_folder(data_dir: Path, node: str) -> Path:
    return data_dir / "open" / f"node-{quote(node, safe='')}"[:255]


def work_folder(pod: Path, account: Account | None) -> Path:
    """Makes it, unless it is there."""
    pod.mkdir(mode=0o700, parents=True, exist_ok=True)
    work = pod / "work"
    if not account:
        work.mkdir(exist_ok=True)
    elif not work.is_symlink():
        # The outer folder stays ours, so that the account cannot put a link in the place of the inner one.
        lent = Path(tempfile.mkdtemp(prefix=LENT_PREFIX)) / "work"
        lent.mkdir(mode=0o700)
        os.chown(lent, account.uid, account.gid)
        lent.parent.chmod(0o711)
        work.symlink_to(lent)
    return work.resolve()


def read_exit_code(pod: Path) -> int | None:
    """The file's last line. Before it may be what the keeper's shell or its loader said of the job's environment."""
    with suppress(FileNotFoundError, ValueError), (pod / "exit").open("rb") as stream:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - len(b"\n255\n")))
        return int(stream.read().removesuffix(b"\n").rpartition(b"\n")[2]) % 256
    return None


def write_once(file: Path, record: Sequence[Any], *, durable: bool = False) -> bool:
    """Writes the record whole, unless the file exists. So of two executors that race for a pod, one wins."""
    draft = file.with_name(f".{uuid.uuid4().hex}")
    try:
        with draft.open("w") as stream:
            stream.write(json.dumps(record))
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        os.link(draft, file)
    except FileExistsError:
        return False
    finally:
        draft.unlink(missing_ok=True)
    return True


def read_record(file: Path) -> Any:
    """None if the record is not there, or not yet whole."""
    try:
        return json.loads(file.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def cap_output(file: Path) -> None:
    """Frees the disk blocks of all but the end. The file keeps its length, so writers and readers keep their places."""
    with suppress(OSError):
        status = file.stat()
        if status.st_blocks * 512 <= OUTPUT_BYTES * 9 // 8:
            return
        excess = (status.st_size - OUTPUT_BYTES) // mmap.PAGESIZE * mmap.PAGESIZE
        if excess > 0:
            with file.open("r+b") as stream:
                try:
                    with mmap.mmap(stream.fileno(), excess) as beginning:
                        beginning.madvise(mmap.MADV_REMOVE)
                except (AttributeError, OSError):  # a file system without holes
                    stream.truncate(0)


def delete_old_pods(data_dir: Path) -> None:
    oldest = time.time() - KEPT_S
    for end in data_dir.glob("pods/*/end"):
        with suppress(FileNotFoundError):
            if end.stat().st_mtime < oldest:
                work = end.with_name("work")
                if work.is_symlink() and (lent := work.readlink().parent).name.startswith(LENT_PREFIX):
                    shutil.rmtree(lent, ignore_errors=True)
                shutil.rmtree(end.parent, ignore_errors=True)
