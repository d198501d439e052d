"""Opens a trace, and tells its format from its content."""

import re

from fairlog.errors import BadInput
from fairlog.ingester.files import Document, parse_documents, read_text
from fairlog.replay.traces import alibaba, armada, pollux, sacct, swf, table
from fairlog.replay.traces.model import Trace

_YAML_OR_JSON = re.compile(r"[{\[]|---|[\"']?\w+[\"']?:(\s|$)")


def read_trace(
    file: str, columns: list[str] | None = None, *, skip_unreadable: bool = False, applications: str | None = None
) -> Trace:
    """`columns` names those of a file that has no header. Raises BadInput unless there is a job to simulate."""
    name, text = read_text(file)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    trace = Trace(name, skip_unreadable)
    if not (first := re.search(r"^[ \t]*([^\s#].*)", text, re.MULTILINE)):
        raise BadInput(f"{name}: the file is empty")
    first_line = first[1]
    if _YAML_OR_JSON.match(first_line):
        _read_document(parse_documents(name, text)[0], trace)
    elif pollux.recognises(first_line):
        pollux.read(text, trace, applications)
    elif alibaba.recognises(first_line):
        alibaba.read_pods(text, trace)
    elif swf.recognises(first_line):
        swf.read(text, trace)
    elif sacct.recognises(first_line, columns):
        sacct.read_text(text, trace, columns)
    else:
        table.read(text, trace, columns)
    if not trace.jobs:
        counts = "".join(f"\n  {rows:,} skipped: {reason}" for reason, rows in trace.skipped.most_common())
        raise BadInput(
            f"{name}: there is no job to simulate{counts}" + "".join(f"\n  {each}" for each in trace.unreadable)
        )
    return trace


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
