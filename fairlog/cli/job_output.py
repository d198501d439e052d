"""Shows jobs' output, and tells on standard error what happens to them. For `logs` and `submit --wait`."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TextIO

from fairlog.cli.output import printable, say
from fairlog.errors import LogUnavailable
from fairlog.events.decisions import JobEnded, JobPreempted, JobResized, JobRetried
from fairlog.executors.tail import Found, Missing, News, Source, Written

LONGEST_LINE = 2**16
MISSING = "its pod never started, or no running executor keeps what it wrote"
# Every control character but tab, backspace and line ends, unless it begins a colour or an erasure within the line.
_TERMINAL_COMMANDS = re.compile(rb"\x1b(?!\[[0-9;]*[mK])|[\x00-\x07\x0b\x0c\x0e-\x1a\x1c-\x1f]|\xc2[\x80-\x9f]")


class JobNames(NamedTuple):
    name: str
    tasks: list[str]

    def pod_name(self, source: Source) -> str:
        return f"{task}-{source.place}" if (task := self.tasks[source.task]) else str(source.place)


class JobOutput:
    """One pod's output passes as it is. That of several goes line by line, each line labelled."""

    def __init__(self, jobs: Mapping[str, JobNames], file: TextIO) -> None:
        self.ends: dict[str, JobEnded] = {}
        self.missing = False
        self.waiting = set(jobs)  # as far as the news tells
        self._jobs, self._file, self._to_terminal = jobs, file.buffer, file.isatty()
        self._pods: dict[str, set[tuple[int, int]]] = {}
        self._unended_lines: dict[Source, bytes] = {}

    def show(self, news: Iterable[News]) -> None:
        for each in news:
            self._note_waiting(each)
            match each:
                case Found(source):
                    self._pods.setdefault(source.job_id, set()).add((source.task, source.place))
                case Written(source, data, skipped):
                    if skipped:
                        self._tell(source.job_id, f"wrote {skipped:,} bytes here that were not kept")
                    self._write(source, data)
                case Missing(source):
                    self.missing = True
                    self._tell(source.job_id, f"has no output from {source.node}: {MISSING}")
                case JobPreempted(job_id, whole=whole):
                    self._tell(job_id, "was preempted, and is queued again" if whole else "lost a pod to another job")
                case JobResized(job_id, old_replicas=old, replicas=new):
                    self._tell(job_id, f"restarts, from {old} to {new} replicas" if new else "is queued again")
                case JobRetried(job_id, reason):
                    self._tell(job_id, f"is tried again ({reason})")
                case LogUnavailable():
                    say(f"{each}; still waiting")
                case JobEnded():
                    self._end(each)

    def _note_waiting(self, news: News) -> None:
        match news:
            case Found(Source(job_id)) | JobEnded(job_id):
                self.waiting.discard(job_id)
            case JobPreempted(job_id, whole=True) | JobResized(job_id, replicas=0) | JobRetried(job_id):
                self.waiting.add(job_id)

    def _end(self, end: JobEnded) -> None:
        self.ends[end.job_id] = end
        reason = f": {end.reason}" if end.reason not in ("", end.state) else ""
        self._tell(end.job_id, f"{'was cancelled' if end.state == 'cancelled' else end.state}{reason}")

    def _tell(self, job_id: str, what: str) -> None:
        say(printable(f"job {self._jobs[job_id].name} {what}"))

    def _write(self, source: Source, data: bytes) -> None:
        job = self._jobs[source.job_id]
        words = [job.name] * (len(self._jobs) > 1) + [job.pod_name(source)] * (len(self._pods[source.job_id]) > 1)
        if words:
            *lines, rest = (self._unended_lines.pop(source, b"") + data).split(b"\n")
            if rest and (not data or len(rest) > LONGEST_LINE):
                lines.append(rest)
            elif rest:
                self._unended_lines[source] = rest
            label = printable(f"[{' '.join(words)}] ").encode()
            data = b"".join(label + line + b"\n" for line in lines)
        self._file.write(_TERMINAL_COMMANDS.sub(b"?", data) if self._to_terminal else data)
        self._file.flush()
