"""Waiting jobs: like jobs wait in a group, and the groups of one namespace and class stand in a line."""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from typing import TYPE_CHECKING

from fairlog.scheduler.model.jobs import Job, Shape, Template, remove_ranked
from fairlog.scheduler.model.nodes import Domain
from fairlog.scheduler.model.vectors import Ask, Lanes

if TYPE_CHECKING:
    from fairlog.scheduler.model.pools import Seat


class Group:
    """Jobs for which one try stands for all: they wait for their minimum, or for one more pod of a task."""

    __slots__ = (
        "backing_off", "counted", "domain", "fits", "is_plain", "jobs", "least", "lines", "need", "pods", "pool",
        "rank", "shape", "surplus", "task", "tasks", "template",
    )  # fmt: skip
    tasks: tuple[tuple[int, int], ...]  # task number and pods
    pods: int
    shape: Shape  # of the first task
    least: Ask  # the least that such a pod takes of a node
    need: Ask
    is_plain: bool  # one pod, which may go on any node that suits it

    def __init__(
        self, template: Template, backing_off: bool = False, task: int = 0, pool: str = "", domain: Domain | None = None
    ) -> None:
        self.template = template
        self.backing_off = backing_off
        self.surplus = bool(pool)
        self.task = task
        self.pool = pool  # where its jobs run, and
        self.domain = domain  # in which cluster and value of the topology key
        self.jobs: deque[Job] = deque()
        self.lines: list[Line] = []  # one for each pool that could take it, while it has jobs
        self.rank = 0  # its place in them
        self.fits: dict[object, tuple[int, bool]] | None = None  # by index: its version, and whether the pods fit it
        self.counted = 0  # jobs that the lines' demand includes

    def derive(self, lanes: Lanes) -> None:
        template, self.fits = self.template, None
        if self.surplus:
            self.tasks, self.pods, self.shape = ((self.task, 1),), 1, template.shapes[self.task]
            self.need = Ask(lanes, self.shape.charge)
        else:
            self.tasks, self.need = template.minimum, template.need
            first, self.pods = self.tasks[0]
            for _, count in self.tasks[1:]:
                self.pods += count
            self.shape = template.shapes[first]
        self.least = self.shape.joining if self.shape.fraction else self.shape
        self.is_plain = self.pods == 1 and not self.surplus and not template.spec.topology_key

    def remove(self, job: Job) -> None:
        jobs = self.jobs
        if jobs[0] is not job:
            remove_ranked(jobs, job)
            return
        jobs.popleft()
        if jobs:
            self.move()
        else:
            self.leave_lines()

    def move(self) -> None:
        """Takes the place of its first job."""
        old = self.rank
        new = self.jobs[0].rank + self.task
        if self.template.length:
            new = self.template.place_in_line(new)
        self.rank = new
        for line in self.lines:
            ranks = line.ranks
            at = bisect_left(ranks, old)
            if new > old and (ranks[-1] == old or ranks[at + 1] > new):
                ranks[at] = new
            else:
                del ranks[at], line.groups[at]
                ranks.insert(to := bisect_left(ranks, new), new)
                line.groups.insert(to, self)

    def join(self, line: Line) -> None:
        at = bisect_left(line.ranks, self.rank)
        line.ranks.insert(at, self.rank)
        line.groups.insert(at, self)
        line.lower_floors(self.least)
        self.lines.append(line)
        line.seat.grows = line.seat.grows or self.template.grows

    def leave_lines(self) -> None:
        self.count_demand(0)
        for line in self.lines:
            at = bisect_left(line.ranks, self.rank)
            del line.ranks[at], line.groups[at]
            if not line.groups:
                line.floors = []
        self.lines = []

    def count_demand(self, jobs: int) -> None:
        if jobs != self.counted and not self.surplus:
            for line in self.lines:
                line.seat.account.demand += (jobs - self.counted) * self.template.full
            self.counted = jobs


class Line:
    __slots__ = ("floors", "groups", "ranks", "seat")

    def __init__(self, seat: Seat) -> None:
        self.seat = seat
        self.groups: list[Group] = []
        self.ranks: list[int] = []
        # Every group's pod is at least one of these, so room that fits none of them serves nobody here.
        self.floors: list[Ask] = []

    def lower_floors(self, shape: Ask) -> None:
        amount = shape.amount
        for floor in self.floors:
            if (amount + floor.probe) & floor.asked == floor.asked:
                return
        self.floors = [shape, *(floor for floor in self.floors if not shape.fits(floor.amount))]

    def may_fit(self, room: int) -> bool:
        for floor in self.floors:  # noqa: SIM110 (a generator would double the cost)
            if (room + floor.probe) & floor.asked == floor.asked:
                return True
        return False

    def tighten_floors(self) -> None:
        self.floors = []
        for group in self.groups:
            self.lower_floors(group.least)
