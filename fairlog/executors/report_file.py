"""The file through which an elastic job, which has no credentials, tells its executor its curves or its progress."""

import json
import os
import stat
from pathlib import Path
from typing import Any

from fairlog.events.requests import Fault
from fairlog.events.requests.raw import RawCurveReported

REPORT_FILE = "FAIRLOG_REPORT_FILE"  # the variable that names it
MAX_BYTES = 256_000
_OWN_KEYS = ("type", "version", "sender", "job_id")  # a job speaks only for itself


class ReportFile:
    def __init__(self, path: Path, job_id: str) -> None:
        self.path, self._job_id = path, job_id
        self._last = b""

    def news(self) -> dict[str, Any] | None:
        """The keys of a `curve_reported`, if the file has changed. Raises Fault, once for each bad content."""
        content = self._read()
        if not content or content == self._last:
            return None
        self._last = content
        if len(content) > MAX_BYTES:
            raise Fault(f"the file is larger than {MAX_BYTES:,} bytes")
        try:
            given = json.loads(content)
        except (ValueError, RecursionError):
            raise Fault("expected JSON; write another file and rename it, so that none is read half written") from None
        if not isinstance(given, dict):
            raise Fault("expected keys and values")
        keys = {key: value for key, value in given.items() if key not in _OWN_KEYS} | {"job_id": self._job_id}
        RawCurveReported.parse({"type": "curve_reported", **keys})
        return keys

    def _read(self) -> bytes:
        """The job owns the path, so it may be a link or a pipe. Neither is read."""
        try:
            descriptor = os.open(self.path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        except OSError:
            return b""
        try:
            return os.read(descriptor, MAX_BYTES + 1) if stat.S_ISREG(os.fstat(descriptor).st_mode) else b""
        finally:
            os.close(descriptor)
