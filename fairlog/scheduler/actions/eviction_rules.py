"""Whether a claimant may evict a victim: by class (preempt), or for a guarantee or fairness (reclaim)."""

from fairlog.scheduler.actions.donors import TOLERANCE, Donors
from fairlog.scheduler.actions.guarantees import counting, guarantors, is_within, shelters
from fairlog.scheduler.model.lines import Group
from fairlog.scheduler.model.pools import Account, Meter, Seat
from fairlog.scheduler.model.vectors import BELOW_DEVICES, BIAS, LANE_MASK, PLENTY, SIGN_BIT, Ask, Lanes, whole_lanes

Verdict = tuple[str, str, str, float, float, float]  # as in `JobPreempted`, from `rule` on
ANY_LANE = -1
Gone = dict[Meter, int]  # what the victims take off each meter


class EvictionRules:
    __slots__ = (
        "_excesses", "donors", "gone", "group", "guarantors", "highest_class", "lanes", "levels", "preempts",
        "reclaims", "seat", "spares_within", "wasteful_above",
    )  # fmt: skip

    def __init__(self, lanes: Lanes, donors: Donors, seat: Seat, group: Group, preempts: bool) -> None:
        self.lanes, self.donors, self.seat, self.group, self.preempts = lanes, donors, seat, group, preempts
        self.guarantors = guarantors(seat, group) if seat.guarantors else ()
        self.levels: dict[Account, float] = {}  # the claimant's, with its job
        self._excesses: dict[Seat, tuple[int, int]] = {}  # the lane, and the amount
        self.gone: Gone = {}  # for the set of victims being tried
        # In a namespace and job priority, jobs with more devices than the claimant asks for go last.
        self.wasteful_above = group.need.amount | BELOW_DEVICES
        # The search turns these three as it widens.
        self.reclaims = False
        self.spares_within = False  # victims within a guarantee go last
        self.highest_class: int | None = None  # whose whole jobs may go; None for surplus pods only

    def by_class(self, other: Seat, surplus: bool) -> str:
        seat = self.seat
        if not self.preempts or other.priority > seat.priority:
            return ""
        if other.priority < seat.priority:
            return "class"
        same_class = other.queue is seat.queue and other.class_name == seat.class_name
        return "surplus" if surplus and same_class and not self.group.surplus else ""

    def parting(self, other: Seat) -> int | None:
        """The depth at which the two paths part, if reclaim may take from the other."""
        own, path, depth = self.seat.account.path, other.account.path, 0
        if not self.reclaims or own is path:
            return None
        while own[depth] is path[depth]:
            depth += 1
        return depth if depth >= other.reclaimable_from else None

    def shelter(self, other: Seat, held: Ask, holds: int) -> Account | None:
        """The queue whose guarantee keeps this victim from all but reclaim for a guarantee."""
        for each in counting(other, holds):
            is_inside = each in self.seat.guarantors and self.group.need.asked & each.guaranteed
            if not is_inside and shelters(self.lanes, each, held, each.use - self.gone[each]):
                return each
        return None

    def _guaranteed_depth(self, other: Seat, held: Ask, holds: int) -> int:
        """The length of the path to the lowest queue whose guarantee this victim is within; 0 if none."""
        within = (each for each in counting(other, holds) if is_within(each, held, each.use - self.gone[each]))
        return max([len(each.path) for each in within], default=0)

    def claimant_level(self, depth: int) -> float:
        """With its job, and without the victims on its own side."""
        account = self.seat.account.path[depth]
        if gone := self.gone.get(account):
            return account.level_at(account.use - gone + self.group.need.amount)
        if (level := self.levels.get(account)) is None:
            level = self.levels[account] = account.level_at(account.use + self.group.need.amount)
        return level

    def reach(self, other: Seat, surplus: bool) -> int:
        """The lanes, one of which a victim from that seat must hold if it is to pass. 0 if none could."""
        if self.by_class(other, surplus):
            return ANY_LANE
        if (depth := self.parting(other)) is None:
            return 0
        if self.guarantors and len(self.guarantors[-1].path) > depth:
            return ANY_LANE
        side = other.account.path[depth]
        level, bar = side.level(), self.claimant_level(depth)
        if other.priority > self.seat.priority or level <= bar:
            return 0
        if level <= (protected := self.donors.protected_level(side)):
            return 0
        bar = max(bar, protected) / side.divisor / TOLERANCE
        lanes = excess = 0
        for shift, scale in side.scales:
            if (over := (side.use >> shift & LANE_MASK) - int(bar * scale)) > 0:
                excess = 0 if lanes else over << shift
                lanes |= BIAS << shift
        if excess and not self.by_class(other, True):
            self._excesses[other] = lanes, excess
        return lanes

    def excess(self, other: Seat) -> int | None:
        """If only fairness in one resource reaches the seat: how much its side may lose before its last victim."""
        if other not in self._excesses:
            return None
        lane, excess = self._excesses[other]
        return (self.lanes.ones - (lane >> SIGN_BIT)) * PLENTY + excess

    def verdict(self, other: Seat, charge: int, surplus: bool, safe: bool, holds: int) -> Verdict | None:
        """`gone` includes this victim. A `safe` one started from a reservation, and not long enough ago."""
        seat, sheltered, guaranteed_depth = self.seat, False, 0
        if other.guarantors:
            held = Ask(self.lanes, charge)
            guaranteed_depth = self._guaranteed_depth(other, held, holds)
            if guaranteed_depth and self.spares_within and not surplus:
                return None
            sheltered = self.shelter(other, held, holds) is not None
        if not sheltered and (rule := self.by_class(other, surplus)):
            return rule, other.class_name, seat.class_name, float(other.priority), float(seat.priority), 0.0
        if (depth := self.parting(other)) is None:
            return None
        side = other.account.path[depth]
        if self.guarantors and len(self.guarantors[-1].path) > depth >= guaranteed_depth:
            return "guarantee", side.name, self.guarantors[-1].name, 0.0, 0.0, 0.0
        if sheltered or safe or other.priority > seat.priority:
            return None
        use = (side.use - self.gone[side] + charge) & whole_lanes(self.lanes.nonzero(charge))
        level, own_level = side.level() if use == side.use else side.level_at(use), self.claimant_level(depth)
        if level > own_level and level > self.donors.protected_level(side):
            fair = side.fair * side.divisor / side.weight
            return "fair_share", side.name, seat.account.path[depth].name, level, own_level, fair
        return None
