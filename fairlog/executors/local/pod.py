"""One pod's life on this machine. All that matters is on disk first, so a new executor carries on from any point."""

import errno
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fairlog.events.inputs import lease_id
from fairlog.executors.link import End
from fairlog.executors.local import processes
from fairlog.executors.local.account import Account
from fairlog.executors.local.folder import (
    cap_output,
    intents_folder,
    pod_folder,
    read_exit_code,
    read_record,
    work_folder,
    write_once,
)
from fairlog.executors.local.processes import CannotStart, Children, Launch, ProcessId, ProcessTable

LEFTOVER_GRACE_S = 5.0  # at most, for what a command that ended by itself leaves behind
DRAIN_S = 1.0  # at most, for the last output to reach its file
LOOK_EVERY_S = 0.25  # at a keeper that is not our child, and at the size of the output
DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)
NODE_FAULTS = (*DISK_FAULTS, errno.EAGAIN, errno.ENOMEM, errno.EMFILE, errno.ENFILE)


class Intent(NamedTuple):
    job_id: str
    lease: int
    node: str
    devices: list[str]
    grace_s: float
    deadline_s: float | None  # by the monotonic clock, which all processes share until the machine restarts
    shared: int | None = None  # for a fraction of a GPU, the number that its lease gives the device


class Stop(NamedTuple):
    outcome: str
    message: str
    at_s: float  # by the wall clock


class LocalPod:
    """Begins as whatever its folder says: not started, running, stopping or ended."""

    def __init__(self, data_dir: Path, intent: Intent) -> None:
        self.intent = intent
        self.id = lease_id(intent.job_id, intent.lease)
        self.folder = pod_folder(data_dir, self.id)
        self._intent_file = intents_folder(data_dir, intent.node) / self.folder.name
        self._children: Children | None = None
        self._deadline = intent.deadline_s
        self._stop: Stop | None = None
        self._kill_at: float | None = None
        self._term_sent = False
        self._drained_by: float | None = None
        self._next_look = 0.0
        self._read_folder()

    def _read_folder(self) -> None:
        process, stop, end = (read_record(self.folder / name) for name in ("process", "stop", "end"))
        self.process = ProcessId(*process) if process else None
        self.end = End(*end) if end else None
        self._keeper_runs = self.process is not None and self.process.keeps(self.folder)
        self._session = self.process.pid if self.process and self._keeper_runs else None
        if stop:
            self._stop = Stop(*stop)
            self._kill_at = min(time.monotonic(), _on_steady_clock(self._stop.at_s)) + self.intent.grace_s

    def start(self, launch: Launch) -> None:
        """Raises CannotStart."""
        try:
            self._record_intent()
            children = processes.spawn(launch, self.folder)
            assert children.keeper.stdin
            with children.keeper.stdin as go:
                process = ProcessId.of(children.keeper.pid)
                if won := write_once(self.folder / "process", process, durable=True):
                    go.write(b"\n")
        except OSError as error:
            raise _cannot_start(error) from None
        except ValueError:
            raise CannotStart("its command or environment holds a NUL, or text that this node cannot encode") from None
        if won:
            self.process, self._children, self._keeper_runs, self._session = process, children, True, process.pid
        else:
            self._read_folder()

    def report_file(self, account: Account | None) -> Path:
        """Where an elastic job may write. Raises CannotStart."""
        try:
            if account:
                work_folder(self.folder, account)
        except OSError as error:
            raise _cannot_start(error) from None
        work = self.folder / "work"
        return work.readlink() / ".report" if work.is_symlink() else self.folder.absolute() / "report"

    def end_unstarted(self, end: End) -> None:
        with suppress(OSError):
            self._record_intent()
            with (self.folder / "output").open("a") as output:
                output.write(f"fairlog: {end.message}\n" if end.message else "")
        self._finish(end)

    def stop(self, outcome: str, message: str = "") -> None:
        """`tend` sends the signals. The first reason given stands."""
        if self._stop is None and self.end is None:
            self._stop = Stop(outcome, message, time.time())
            self._kill_at = self._kill_at or time.monotonic() + self.intent.grace_s
            with suppress(OSError):
                write_once(self.folder / "stop", self._stop)

    def tend(self, table: ProcessTable) -> None:
        """Does what is due, without waiting. Sets `end` once every process is gone."""
        if self.end or not self.process:
            return
        now = time.monotonic()
        if looking := now >= self._next_look:
            self._next_look = now + LOOK_EVERY_S
            cap_output(self.folder / "output")
        if self._children:
            self._keeper_runs = self._children.keeper.poll() is None
        elif looking and self._keeper_runs:
            self._keeper_runs = self.process.keeps(self.folder)
        if self._keeper_runs and self._deadline is not None and now >= self._deadline:
            self.stop("time_limit", "it ran past its time_limit")
        if self._keeper_runs and (self._kill_at is None or (self._term_sent and now < self._kill_at)):
            return
        if members := table.members(self.folder, self._session):
            self._signal(members, now)
        elif not self._keeper_runs and self._drained(now):
            self._finish(self._outcome())

    def forget(self) -> None:
        """The log has recorded its end. Only its output stays, for a while."""
        with suppress(OSError):
            self._intent_file.unlink()

    def _record_intent(self) -> None:
        self._intent_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_once(self._intent_file, self.intent)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def _signal(self, members: list[int], now: float) -> None:
        if self._kill_at is None:
            self._kill_at = now + min(self.intent.grace_s, LEFTOVER_GRACE_S)
        command_runs = members != [self._session]  # the keeper may not have started it yet
        if command_runs and not self._term_sent:
            self._term_sent = True
            # A second SIGTERM from a restarted executor could cut a checkpoint short.
            if not (self.folder / "terminated").exists():
                processes.send(signal.SIGTERM, members)
                with suppress(OSError):
                    (self.folder / "terminated").touch()
        elif now >= self._kill_at:
            processes.send(signal.SIGKILL, members)

    def _drained(self, now: float) -> bool:
        self._drained_by = self._drained_by or now + DRAIN_S
        return not self._children or self._children.copier.poll() is not None or now >= self._drained_by

    def _outcome(self) -> End:
        code, exited_at = read_exit_code(self.folder), time.time()
        if code is not None:
            exited_at = (self.folder / "exit").stat().st_mtime
        elif self._children and self._children.keeper.returncode < 0:
            code = 128 - self._children.keeper.returncode
        if self._stop and (code is None or exited_at >= self._stop.at_s - 0.02):  # files' times lag by a clock tick
            return End(self._stop.outcome, code, self._stop.message)
        if code is None:
            return End("lost", None, "its processes vanished without an exit code")
        if self._deadline is not None and min(time.monotonic(), _on_steady_clock(exited_at)) > self._deadline:
            return End("time_limit", code, "it ran past its time_limit")
        if code == 0:
            return End("succeeded", 0)
        return End("failed", code, f"exit code {code}{_as_signal(code)}")

    def _finish(self, end: End) -> None:
        self.end = end
        with suppress(OSError):  # a full disk must not keep the end from being reported
            cap_output(self.folder / "output")
            if not write_once(self.folder / "end", end):
                self.end = End(*read_record(self.folder / "end") or end)
            (self.folder / "work").rmdir()


def unsettled_pods(data_dir: Path, node: str) -> list[LocalPod]:
    """The pods that earlier executors of this node left."""
    records = (read_record(file) for file in sorted(intents_folder(data_dir, node).glob("[!.]*")))
    return [LocalPod(data_dir, Intent(*record)) for record in records if record]


def _cannot_start(error: OSError) -> CannotStart:
    return CannotStart(str(error.strerror), None, "lost" if error.errno in NODE_FAULTS else "failed")


def _on_steady_clock(wall_s: float) -> float:
    return time.monotonic() + wall_s - time.time()


def _as_signal(exit_code: int) -> str:
    return f" ({signal.Signals(exit_code - 128).name})" if exit_code - 128 in list(signal.Signals) else ""
