"""A pod's processes: starts them so that they outlive the executor, finds them again, and signals them."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from fairlog.executors.local.account import Account
from fairlog.executors.local.folder import work_folder

MARK = "FAIRLOG_POD_DIR"  # in the environment of all that a pod starts, even of what leaves its session

# The keeper is the command's parent, and stores its exit code whether or not an executor is there to see it.
# It runs nothing until it is sent a line, so no command runs that is not on record.
# It is given the file for the code as its standard error, since the pod's account may have no way into the folder.
KEEPER = """trap : HUP INT QUIT TERM USR1 USR2
exec 3>&2 2>/dev/null
read -r FAIRLOG_GO || exit
(exec </dev/null 2>&1 3>&-; cd -P "$2" && shift 2 && unset OLDPWD && exec {env} "$@")
echo $? >&3
"""

# Exits with the code that the keeper's shell would give, were it to fail at this step.
PROBE = """cd -P "$1" || exit 2
case $2 in
*/*) test -e "$2" || exit 127; test -f "$2" && test -x "$2" || exit 126 ;;
*) command -v -- "$2" || exit 127 ;;
esac
"""
PROBE_TIMEOUT_S = 5


class CannotStart(Exception):
    def __init__(self, message: str, exit_code: int | None = None, outcome: str = "failed") -> None:
        super().__init__(message)
        self.exit_code, self.outcome = exit_code, outcome


class Launch(NamedTuple):
    command: Sequence[str]
    environment: Mapping[str, str]
    workdir: Path | None  # None: a folder of its own
    account: Account | None = None  # None: the executor's


class ProcessId(NamedTuple):
    pid: int
    started_s: float  # since boot; tells it from a later process with the same pid

    @classmethod
    def of(cls, pid: int) -> "ProcessId":
        return cls(pid, psutil.Process(pid).create_time() - psutil.boot_time())

    def keeps(self, folder: Path) -> bool:
        """Whether this very process is still there, as the keeper of that pod."""
        try:
            same_start = abs(ProcessId.of(self.pid).started_s - self.started_s) < 2  # boot time is in whole seconds
            return same_start and str(folder) in psutil.Process(self.pid).cmdline()
        except psutil.Error:
            return False


class Children(NamedTuple):
    keeper: subprocess.Popen[bytes]
    copier: subprocess.Popen[bytes]


def spawn(launch: Launch, folder: Path) -> Children:
    """Starts a keeper that waits for a line on its standard input, in a session of its own."""
    account = launch.account
    workdir = launch.workdir or work_folder(folder, account)
    if account:
        _check_as(account, launch, workdir)
    else:
        _check(launch, workdir)
    script, environment = _keeper(launch.environment)
    # Through a pipe, because a script's `> /dev/stderr` would empty a file.
    with (folder / "output").open("ab") as output:
        copier = subprocess.Popen(
            ["/bin/cat"],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={},
            start_new_session=True,
        )
    assert copier.stdin
    with copier.stdin, (folder / "exit").open("ab") as exit_file:
        if account:
            os.fchown(copier.stdin.fileno(), account.uid, account.gid)  # or it could not open /dev/stdout
        keeper = subprocess.Popen(
            ["/bin/sh", "-c", script, "fairlog", folder, workdir, *launch.command],
            stdin=subprocess.PIPE,
            stdout=copier.stdin,
            stderr=exit_file,
            env={**environment, MARK: str(folder)},
            start_new_session=True,
            bufsize=0,
            **(account.process_options() if account else {"cwd": "/"}),
        )
    return Children(keeper, copier)


def _keeper(environment: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """A shell drops a variable such as `log.level`, so that passes under another name, and `env` restores it."""
    aliases = {name: f"FAIRLOG_ALIAS_{place}" for place, name in enumerate(environment) if not name.isidentifier()}
    restored = [f'{shlex.quote(name)}="${alias}"' for name, alias in aliases.items()]
    script = KEEPER.format(env=" ".join(["/usr/bin/env", "--", *restored]) if restored else "")
    return script, {aliases.get(name, name): value for name, value in environment.items()}


def _check(launch: Launch, workdir: Path) -> None:
    if not workdir.is_dir():
        raise CannotStart(f"the working folder {workdir} does not exist on this node")
    program = launch.command[0]
    if "/" not in program:
        path = os.pathsep.join(str(workdir / each) for each in os.get_exec_path(launch.environment))
        if not shutil.which(program, path=path):
            raise CannotStart(f"command not found: {program}", 127)
    elif not (workdir / program).exists():
        raise CannotStart(f"no such file: {workdir / program}", 127)
    elif not shutil.which(workdir / program):
        raise CannotStart(f"not an executable file: {workdir / program}", 126)


def _check_as(account: Account, launch: Launch, workdir: Path) -> None:
    """In a process, since root sees other files than an account does. The sender may not know whose account it got."""
    program, path = launch.command[0], os.pathsep.join(os.get_exec_path(launch.environment))
    probe = ["/bin/sh", "-c", PROBE, "fairlog", str(workdir), program]
    options = {"env": {"PATH": path}, **account.process_options()}
    try:
        code = subprocess.run(probe, capture_output=True, timeout=PROBE_TIMEOUT_S, check=False, **options).returncode
    except subprocess.TimeoutExpired:
        return
    if code == 2:
        raise CannotStart(f"the account {account.name} cannot enter the working folder {workdir} on this node")
    if code in (126, 127):
        verb = "execute" if code == 126 else "find"
        raise CannotStart(f"the account {account.name} cannot {verb} the command {program}", code)


class ProcessTable:
    """Finds all the processes of a pod. One look at the machine serves every pod until `expire`."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[int, str]] = {}  # pid -> session, mark
        self._fresh = False

    def expire(self) -> None:
        self._fresh = False

    def members(self, folder: Path, session: int | None) -> list[int]:
        """`session` is the keeper's pid, or None if that number may have passed to another process."""
        if not self._fresh:
            self._known = {pid: _look(pid, self._known.get(pid)) for pid in psutil.pids()}
            self._fresh = True
        mark = str(folder)

        def belongs(seen: tuple[int, str]) -> bool:
            return seen[0] == session or seen[1] == mark

        return [pid for pid, seen in self._known.items() if belongs(seen) and belongs(_look(pid)) and _runs(pid)]


def _look(pid: int, earlier: tuple[int, str] | None = None) -> tuple[int, str]:
    """Reading an environment is slow, so an earlier look stands while the session is the same."""
    session, mark = -1, ""
    with suppress(OSError, psutil.Error):
        session = os.getsid(pid)
        if earlier and earlier[0] == session:
            return earlier
        mark = psutil.Process(pid).environ().get(MARK, "")
    return session, mark


def _runs(pid: int) -> bool:
    try:
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.Error:
        return False


def send(signal: int, pids: Sequence[int]) -> None:
    """To each process group once. A group never spans sessions, so it holds only the pod's own processes."""
    groups = set()
    for pid in pids:
        with suppress(ProcessLookupError):
            groups.add(os.getpgid(pid))
    for group in groups - {os.getpgrp()}:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal)
