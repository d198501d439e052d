"""Opens a trace, and tells its format from its content."""

import re

from fairlog.errors import BadInput
from fairlog.ingester.files import Document, parse_documents, read_text, with_line_feeds
from fairlog.replay.traces import alibaba, armada, pollux, sacct, swf, table
from fairlog.replay.traces.model import Trace
from fairlog.replay.traces.rows import from_header

_YAML_OR_JSON = re.compile(r"[{\[]|---|[\"']?\w+[\"']?:(\s|$)")
_DAY_NUMBERS = range(32_874, 54_789)  # the years 1990 to 2049


def read_trace(
    file: str,
    columns: list[str] | None = None,
    *,
    skip_unreadable: bool = False,
    applications: str | None = None,
    time_format: str | None = None,
) -> Trace:
    """`columns` names those of a file that has no header. Raises BadInput unless there is a job to simulate."""
    name, text = read_text(file)
    text = with_line_feeds(text)
    trace = Trace(name, skip_unreadable, time_format)
    if not (first := re.search(r"^[ \t]*([^\s#].*)", text, re.MULTILINE)):
        raise BadInput(f"{name}: the file is empty")
    first_line = first[1]
    text, names = (not columns and from_header(text, _is_header)) or (text, set())
    if pollux.recognises(names):
        pollux.read(text, trace, applications)
    elif alibaba.recognises(names):
        alibaba.read_pods(text, trace)
    elif not names and _YAML_OR_JSON.match(first_line):
        _read_document(parse_documents(name, text)[0], trace)
    elif not names and swf.recognises(first_line):
        swf.read(text, trace)
    else:
        is_sacct = not table.recognises(names) if names else sacct.resembles(first_line, columns)
        (sacct.read_text if is_sacct else table.read)(text, trace, columns)
        _refuse_day_numbers(trace)
    if not trace.jobs:
        counts = "".join(f"\n  {rows:,} skipped: {reason}" for reason, rows in trace.skipped.most_common())
        raise BadInput(
            f"{name}: there is no job to simulate{counts}" + "".join(f"\n  {each}" for each in trace.unreadable)
        )
    return trace


def _is_header(names: set[str]) -> bool:
    return any(kind.recognises(names) for kind in (pollux, alibaba, sacct, table))


def _refuse_day_numbers(trace: Trace) -> None:
    if len(trace.jobs) > 1 and all(job.submit_ms // 1000 in _DAY_NUMBERS for job in trace.jobs):
        raise BadInput(
            f"{trace.file}: submit times such as {trace.jobs[0].submit_ms / 1000:g} may be a spreadsheet's day "
            "numbers; save them as 2024-01-31 15:04:05 or, if they are seconds, count them from the first job"
        )


def _read_document(document: Document, trace: Trace) -> None:
    data = document.data if isinstance(document.data, dict) else {}
    if isinstance(data.get("jobs"), list):
        sacct.read_json(data["jobs"], trace)
    elif "clusters" in data:
        raise BadInput(f"{trace.file}: this describes nodes; give it to --node-file, and a workload as the trace")
    elif "steps" in data:
        raise BadInput(f"{trace.file}: this is a scenario; run it with `fairlog scenario`")
    elif "queues" in data:
        armada.read_workload(document, trace)
    else:
        raise BadInput(f"{trace.file}: expected the `jobs` of sacct --json, or the `queues` of an Armada workload")
