"""The files of Armada, Volcano, AdaptDL and Kubernetes, recognised by content and converted to fairlog's own requests.

docs/migrating.md says what each key becomes.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

from fairlog.events.requests.fields import Name
from fairlog.ingester.files import Document
from fairlog.ingester.formats import adaptdl, armada, armada_config, kubernetes
from fairlog.ingester.formats.conversion import Conversion, Converted
from fairlog.ingester.formats.reading import REQUIRED, Part
from fairlog.ingester.formats.volcano import cluster, flow
from fairlog.ingester.formats.volcano.job import job as volcano_job

SUBMIT, APPLY = "submit", "apply"


class Format(NamedTuple):
    command: str  # the one that takes it; empty if neither does
    convert: Callable[[Part, Conversion], None] | None = None  # None for fairlog's own, and for Armada's jobs
    any_case: bool = False


def _unknown_kind(root: Part, conversion: Conversion) -> None:
    kind, version = root.take("kind", Name, REQUIRED), root.take("apiVersion", Name, REQUIRED)
    close = get_close_matches(f"{kind} of {version}".lower(), _KINDS_BY_WORDS, n=1, cutoff=0.9)
    if kind == "CronJob":
        advice = "have cron run `fairlog submit`"
    else:
        advice = f"did you mean {_KINDS_BY_WORDS[close[0]]}?" if close else "create it with kubectl"
    root.refuse(f"{kind} of {version} is not supported; {advice}", "kind")


OWN_JOB, OWN_CONFIG = Format(SUBMIT), Format(APPLY)
ARMADA_JOBS = Format(SUBMIT, any_case=True)
ARMADA_CONFIG = Format(APPLY, armada_config.configuration, any_case=True)
KINDS = {
    ("v1", "Pod"): Format(SUBMIT, kubernetes.pod),
    ("batch/v1", "Job"): Format(SUBMIT, kubernetes.job),
    ("scheduling.k8s.io/v1", "PriorityClass"): Format(APPLY, kubernetes.priority_class),
    ("armadaproject.io/v1beta1", "Queue"): Format(APPLY, armada.queue, any_case=True),
    ("batch.volcano.sh/v1alpha1", "Job"): Format(SUBMIT, volcano_job),
    ("flow.volcano.sh/v1alpha1", "JobFlow"): Format(SUBMIT, flow.flow),
    ("flow.volcano.sh/v1alpha1", "JobTemplate"): Format(SUBMIT, flow.template),
    ("scheduling.volcano.sh/v1beta1", "Queue"): Format(APPLY, cluster.queue),
    ("adaptdl.petuum.com/v1", "AdaptDLJob"): Format(SUBMIT, adaptdl.job),
}
_KINDS_BY_WORDS = {f"{kind} of {version}".lower(): f"{kind} of {version}" for version, kind in KINDS}
_ARMADA_SIGNS = frozenset(("jobs", "Jobs", "JOBS", "jobSetId"))
_SIGNS = _ARMADA_SIGNS | {"apiVersion", "kind", "expectedEvents", "actions", "config", "queues"}
_RUNNABLE = frozenset(("command", "image", "pod", "tasks"))


def _format_of(data: Any, command: str) -> Format:
    """What has no sign of any is left to the command's own checks."""
    own = OWN_JOB if command == SUBMIT else OWN_CONFIG
    if not isinstance(data, dict):
        return own
    if not _RUNNABLE.isdisjoint(data) and "apiVersion" not in data:
        return OWN_JOB if command == SUBMIT or _SIGNS.isdisjoint(data) else own
    if _SIGNS.isdisjoint(data):
        return own if armada_config.SIGNS.isdisjoint(data) else ARMADA_CONFIG
    if "config" in data or "queues" in data:
        return OWN_CONFIG
    if not _ARMADA_SIGNS.isdisjoint(data):
        return ARMADA_JOBS
    if "apiVersion" in data or "kind" in data:
        kind = str(data.get("apiVersion")), str(data.get("kind"))
        if kind == ("v1", "ConfigMap") and isinstance(data.get("data"), dict) and cluster.CONFIG_KEY in data["data"]:
            return Format(APPLY, cluster.config_map)
        return KINDS.get(kind, Format("", _unknown_kind))
    return Format(APPLY, cluster.configuration) if "actions" in data else Format(SUBMIT, armada.expectations)


def _unlisted(documents: Iterable[Document]) -> Iterator[Document]:
    """The items of each List, which is how kubectl prints several objects."""
    for document in documents:
        data = document.data
        if isinstance(data, dict) and data.get("kind") == "List" and isinstance(data.get("items"), list):
            yield from document._replace(data=data["items"], location=(*document.location, "items")).items()
        else:
            yield document


def convert(documents: Iterable[Document], command: str, options: Mapping[str, Any]) -> Conversion:
    """The requests for one command. Documents for the other are noted, so one file can go through both."""
    conversion = Conversion(options)
    found: list[tuple[Format, Document, Part | None]] = []
    others = []
    for document in _unlisted(documents):
        format = _format_of(document.data, command)
        if format.command not in (command, ""):
            others.append(Part(document.data, document, conversion))
        elif format is OWN_JOB or format is OWN_CONFIG:
            found.append((format, document, None))
        else:
            root = Part(document.data, document, conversion, any_case=format.any_case)
            if format.convert:
                root.raw("apiVersion"), root.raw("kind")
                conversion.roots.append(root)
            found.append((format, document, root))
    of_armada = armada.jobs([root for format, _, root in found if root and format is ARMADA_JOBS], conversion)
    for format, document, part in found:
        if part is None:
            conversion.requests.append(Converted(document, is_own=True))
        elif format.convert:
            format.convert(part, conversion)
            conversion.recent_needs = []
        else:
            conversion.requests += of_armada[part]
    what = "queues and configuration" if command == SUBMIT else "jobs"
    for part in others:
        cause = f"{what} go through `fairlog {APPLY if command == SUBMIT else SUBMIT}`"
        if conversion.requests:
            part.note(f"left out: {cause}")
        else:
            part.refuse(cause)
    return conversion
