"""What one cycle's decisions come to for each job."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from fairlog.events import decisions as d
from fairlog.events.catalog import Row, typed

# These change no job's course. Some name only the first of many like jobs.
_REMARKS = (d.JobsAdmitted, d.JobsWaiting, d.JobBlocked, d.BackoffSet, d.PodOverdue, d.DependenciesMet, d.JobRetried)


@dataclass
class Fate:
    decisions: list[Row] = field(default_factory=list)
    nodes: list[str] = field(default_factory=list)  # one for each pod that was leased, or for which room is held
    is_held: bool = False
    victims: list[str] = field(default_factory=list)  # by id


def fates(rows: Iterable[Row]) -> dict[str, Fate]:
    found: dict[str, Fate] = {}
    for event in map(typed, rows):
        if not getattr(event, "job_id", "") or isinstance(event, _REMARKS):
            continue
        fate = found.setdefault(event.job_id, Fate())
        fate.decisions.append(event)
        if isinstance(event, d.JobLeased | d.RoomHeld):
            fate.is_held = fate.is_held or (isinstance(event, d.RoomHeld) and not fate.nodes)
            fate.nodes += [pod[-1] for pod in event.pods]
        elif isinstance(event, d.JobPreempted):
            found.setdefault(event.claimant_id, Fate()).victims.append(event.job_id)
    return found
