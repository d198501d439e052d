"""Where simulated logs go: always a new folder, never the log that FAIRLOG_LOG names."""

import tempfile
from pathlib import Path

from fairlog.errors import BadInput
from fairlog.events.embedded import FILE_NAME


def new_folder(address: str) -> Path:
    if "://" in address:
        raise BadInput("--log: a log in virtual time is written to a folder; name a new one")
    folder = Path(address).expanduser()
    try:
        if (folder / FILE_NAME).exists():
            raise BadInput(f"--log: {address} already holds a log; name a new folder")
    except OSError as error:
        raise BadInput(f"--log: cannot use {address}: {error.strerror}") from None
    return folder


def folders_for(address: str | None, names: list[str]) -> list[Path | None]:
    """The folder itself for one log. For several, one below it for each name, numbered where names repeat."""
    if not address:
        return [None] * len(names)
    root = new_folder(address)
    if len(names) == 1:
        return [root]
    taken: dict[str, None] = {}
    for name in names:
        unique, number = name, 1
        while unique in taken:
            number += 1
            unique = f"{name}-{number}"
        taken[unique] = None
    return [new_folder(str(root / name)) for name in taken]


def fresh_folder() -> Path:
    try:
        return Path(tempfile.mkdtemp(prefix="fairlog-simulation-"))
    except OSError as error:
        raise BadInput(f"cannot make a temporary folder ({error.strerror}); name one with --log") from None
