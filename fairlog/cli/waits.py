"""Tells whoever follows some jobs why they wait."""

import time
from collections import Counter
from contextlib import suppress

from fairlog.cli.job_output import JobOutput
from fairlog.cli.lookup import Origin, select
from fairlog.cli.output import say
from fairlog.errors import FairlogError
from fairlog.projections.listing import WHY_COLUMNS, why

FIRST_LOOK_S = 2.0  # so that a job that starts at once costs no query
LATER_LOOKS_S = 15.0
WAITING = f"""
    SELECT job_id, name, {", ".join(WHY_COLUMNS)} FROM jobs
    WHERE job_id IN (SELECT unnest($ids)) AND state IN ('pending', 'queued') ORDER BY job_number
"""


class Waits:
    """Says each reason once, for as long as it holds."""

    def __init__(self, origin: Origin, view: JobOutput) -> None:
        self._origin, self._view = origin, view
        self._next_look = time.monotonic() + FIRST_LOOK_S
        self._told: set[str] = set()

    def tell_if_due(self) -> None:
        if not (ids := self._view.waiting):
            self._told.clear()
            self._next_look = time.monotonic() + FIRST_LOOK_S
        elif time.monotonic() >= self._next_look:
            with suppress(FairlogError):  # an outage is told by whoever follows the output
                self._tell([(row[0], row[1], why(*row[2:])) for row in select(self._origin, WAITING, ids=list(ids))])
            self._next_look = time.monotonic() + LATER_LOOKS_S

    def _tell(self, jobs: list[tuple[str, str, str]]) -> None:
        counts = Counter(reason for _, _, reason in jobs if reason)
        for job_id, name, reason in jobs:
            if reason and reason not in self._told:
                self._told.add(reason)
                who = f"job {name} waits" if counts[reason] == 1 else f"{name} and {counts[reason] - 1:,} more wait"
                say(f"{who}: {reason}; `fairlog explain {job_id}` says more")
        self._told &= counts.keys()
