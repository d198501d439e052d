"""Dependencies between the jobs of one submission, which may name each other and come in any order."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fairlog.events.requests.base import Fault
from fairlog.events.requests.raw import RawEvent, RawJobSubmitted

MAX_LINKS = 1_000_000


class Target(NamedTuple):
    request: int  # its place in the submission
    indexes: range  # the jobs of that request that are meant


Links = dict[int, dict[str, list[Target]]]  # by request, then by the entry of its `depends_on`


def find_links(requests: Sequence[RawEvent]) -> Links:
    """An entry means every job here with that name, or else with that client id in the same queue."""
    jobs = {number: each for number, each in enumerate(requests) if isinstance(each, RawJobSubmitted)}
    if not any(job.depends_on for job in jobs.values()):
        return {}
    called: dict[tuple[str, str], list[int]] = defaultdict(list)  # names are under the queue ""
    for number, job in jobs.items():
        called["", job.name].append(number)
        called[job.queue, job.client_id].append(number)

    def targets(queue: str, entry: str) -> list[Target]:
        if whole := called.get((queue, entry)):
            return [Target(number, range(jobs[number].count or 1)) for number in whole]
        array, _, digits = entry.removesuffix("]").rpartition("[") if queue else entry.rpartition("-")
        if not array or not digits.isdecimal() or str(index := int(digits)) != digits:
            return []
        arrays = called.get((queue, array), ())
        return [Target(number, range(index, index + 1)) for number in arrays if index < (jobs[number].count or 0)]

    links: Links = defaultdict(dict)
    total = 0
    for number, job in jobs.items():
        for entry in job.depends_on:
            if found := targets("", entry) or targets(job.queue, entry):
                links[number][entry] = found
                total += sum(len(target.indexes) for target in found)
            if total > MAX_LINKS:
                raise Fault(f"a submission may hold at most {MAX_LINKS} dependencies", number, "depends_on")
    return dict(links)


def in_order(count: int, links: Links) -> Sequence[int]:
    """The requests as they were given, except that each one's dependencies are brought ahead of it."""
    if not links:
        return range(count)

    def needs(number: int) -> Iterator[tuple[str, int]]:
        return ((entry, target.request) for entry, found in links.get(number, {}).items() for target in found)

    placed: dict[int, None] = {}
    for first in range(count):
        path, on_path = [(first, needs(first))], {first}
        while path:
            number, remaining = path[-1]
            for entry, needed in remaining:
                if needed in on_path:
                    raise Fault(f"{entry} cannot finish first: the dependencies form a cycle", number, "depends_on")
                if needed not in placed:
                    path.append((needed, needs(needed)))
                    on_path.add(needed)
                    break
            else:
                placed[number] = None
                on_path.remove(path.pop()[0])
    return list(placed)
