"""What the documents of one call become."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from fairlog.events.requests.pods import containers_of
from fairlog.ingester.files import Document
from fairlog.ingester.formats.reading import Findings, Keys, Part, Remark

NO_IMAGE = "IMAGE"  # stands in for one that is still needed, so that the rest of the job can be checked
HIDDEN = "(hidden)"


class Converted(NamedTuple):
    """One of fairlog's own requests."""

    document: Document
    needs: tuple[Remark, ...] = ()
    is_own: bool = False  # it was written as one


def given(**keys: Any) -> Keys:
    """Without the keys that are empty."""
    return {key: value for key, value in keys.items() if value}


def without_env_values(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [without_env_values(each) for each in value]
    if not isinstance(value, dict):
        return value
    return {key: _hidden(each) if key == "env" else without_env_values(each) for key, each in value.items()}


def _hidden(env: Any) -> Any:
    if isinstance(env, dict):
        return dict.fromkeys(env, HIDDEN)
    if isinstance(env, list):
        return [{**each, "value": HIDDEN} if "value" in each else each for each in env]
    return env  # a label that is called env


class Conversion(Findings):
    """`options` are the caller's keys, which replace each job's own."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__()
        self.options = options
        self.requests: list[Converted] = []
        self.roots: list[Part] = []  # every peer's document of the call, for those that refer to others

    def job(self, origin: Part, keys: Keys, suffix: str = "", after: Iterable[str] = ()) -> Converted:
        """Where one object makes several jobs, `suffix` tells them apart, and `after` names others by theirs."""
        job = {**keys, **self.options}
        if siblings := [job["name"] + each for each in after]:
            earlier = job.get("depends_on", ())
            job["depends_on"] = [*([earlier] if isinstance(earlier, str) else earlier), *siblings]
        job |= {key: f"{job[key]}{suffix}" for key in ("name", "client_id") if key in job}
        pods = [each["pod"] for each in (job, *job.get("tasks", ())) if "pod" in each]
        if not all(each.get("image") for pod in pods for _, _, each in containers_of(pod["spec"])):
            job.setdefault("image", NO_IMAGE)
        elif "image" in job:
            origin.note("--image has no effect where every container names its own")
        return self._converted(origin, job)

    def change(self, origin: Part, **keys: Any) -> None:
        self.requests.append(self._converted(origin, keys))

    def _converted(self, origin: Part, keys: Keys) -> Converted:
        needs, self.recent_needs = tuple(dict.fromkeys(self.recent_needs)), []
        return Converted(Document(keys, f"{origin.document.place or 'the input'}, once converted"), needs)
