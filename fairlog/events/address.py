"""Opens the log that `--log` or FAIRLOG_LOG names."""

import os
from pathlib import Path

from fairlog.errors import BadInput
from fairlog.events.log import Log

Address = str | os.PathLike[str] | None


def resolve(address: Address) -> str:
    if named := os.fspath(address or "") or os.environ.get("FAIRLOG_LOG"):
        return named
    from platformdirs import user_data_path

    return str(user_data_path("fairlog") / "log")


def is_server(address: Address) -> bool:
    return resolve(address).startswith(("http://", "https://"))


def open_log(address: Address = None, *, create: bool = False) -> Log:
    """Without `create`, a log that does not exist is BadInput."""
    named = resolve(address)
    if named.startswith("kafka://"):
        from fairlog.events.kafka import KafkaLog

        return KafkaLog(named, create=create)
    if is_server(named):
        raise BadInput("--log: this needs the log itself, a folder or kafka://host:port/prefix, and not a server")
    if "://" in named:
        raise BadInput("--log: expected a folder or kafka://host:port/prefix, or a server's https://host:port")
    from fairlog.events.embedded import EmbeddedLog

    return EmbeddedLog(Path(named).expanduser(), create=create)
