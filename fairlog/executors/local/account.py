"""Whose Unix account a pod runs under. Only an executor that is root can give it another than its own."""

import os
import pwd
from pathlib import Path
from typing import Any, NamedTuple


class Account(NamedTuple):
    name: str
    uid: int
    gid: int
    home: Path

    def variables(self) -> dict[str, str]:
        return {"HOME": str(self.home), "USER": self.name, "LOGNAME": self.name}

    def process_options(self) -> dict[str, Any]:
        """For `subprocess`. It enters `cwd` before it gives up root, so that is never a folder that a job names."""
        return {"user": self.uid, "group": self.gid, "extra_groups": os.getgrouplist(self.name, self.gid), "cwd": "/"}


NOBODY = Account("nobody", 65534, 65534, Path("/nonexistent"))


def account_of(sender: str, drop_root: bool) -> Account | None:
    """None stands for this process's own."""
    if os.geteuid() != 0:
        return None
    try:
        found = pwd.getpwnam(sender)
    except (KeyError, ValueError):
        return NOBODY if drop_root else None
    return Account(sender, found.pw_uid, found.pw_gid, Path(found.pw_dir)) if found.pw_uid else None
