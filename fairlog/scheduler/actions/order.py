"""The one order of service, inside one class: down the tree, the sibling whose share over weight would be lowest
with its next job; then job priority and submission. Where short jobs are favoured, the namespaces of a queue go by
their next job's time limit instead.

Jobs that cannot start are skipped before they are compared, so that they delay nobody.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Callable
from itertools import count

from fairlog.scheduler.model.jobs import Template
from fairlog.scheduler.model.lines import Group, Line
from fairlog.scheduler.model.pools import Account, Seat

UNSEEN = -(1 << 200)  # sorts before every rank


class Turn:
    """A part of the tree, with the line that it would serve next."""

    __slots__ = ("account", "entry", "parent")

    def __init__(self) -> None:
        self.account: Account | None = None  # as which it competes with its siblings
        self.parent: Turn | None = None
        self.entry: tuple[float, int, Turn, Cursor | None] | None = None  # among them

    def head(self) -> Cursor | None:
        raise NotImplementedError

    def advance(self) -> Cursor | None:
        """The head has had its try; gives the next."""
        raise NotImplementedError

    def reopen(self, child: Turn) -> None:
        """What was known of the child's head no longer holds."""


class Cursor(Turn):
    __slots__ = ("_order", "group", "line", "noted", "position")
    group: Group

    def __init__(self, order: Order, line: Line) -> None:
        super().__init__()
        self._order, self.line = order, line
        order.cursors.append(self)
        self.position = 0
        self.noted = False  # the jobs that it skipped were shown to backfill

    def head(self) -> Cursor | None:
        self.position = self._order.next_startable(self.line, self.position)
        if self.position >= len(self.line.groups):
            self._order.exhausted.append(self)
            if self.line.groups and not self.noted:
                self._order.unnoted[self] = None
            return None
        self.group = self.line.groups[self.position]
        return self

    def advance(self) -> Cursor | None:
        groups = self.line.groups
        if self.position < len(groups) and groups[self.position] is self.group:
            return self
        return self.head()

    def comes_before(self, head: Cursor) -> bool:
        """Whether its first job, which it has skipped, would have been served before the head's."""
        own, other = self.line.groups[0], head.group
        for mine, theirs in zip(self.line.seat.account.path, head.line.seat.account.path, strict=False):
            if mine is not theirs:
                return _place(mine, own) < _place(theirs, other)
        return own.rank < other.rank


def _place(account: Account, group: Group) -> tuple[int, float, int]:
    return (
        0 if account.children else group.template.length,
        account.level_at(account.use + group.need.amount),
        group.rank,
    )


class Fork(Turn):
    """Siblings, sorted. One that has not been looked at stands at its present level, the least that it could be."""

    __slots__ = ("_entries", "_numbers")

    def __init__(self, children: list[Turn]) -> None:
        super().__init__()
        self._entries: list[tuple[float, int, Turn, Cursor | None]] = []
        self._numbers = count(UNSEEN)
        for child in children:
            child.parent = self
            self.reopen(child)

    def reopen(self, child: Turn) -> None:
        if child.entry:
            del self._entries[bisect_left(self._entries, child.entry)]
        child.entry = (child.account.level() if child.account else 0.0, next(self._numbers), child, None)
        insort(self._entries, child.entry)

    def head(self) -> Cursor | None:
        entries = self._entries
        while entries:
            if cursor := entries[0][3]:
                return cursor
            child = entries.pop(0)[2]
            self._enter(child, child.head())
        return None

    def advance(self) -> Cursor | None:
        entries = self._entries
        child = entries.pop(0)[2]
        self._enter(child, child.advance())
        return (entries[0][3] if entries else None) or self.head()

    def _enter(self, child: Turn, cursor: Cursor | None) -> None:
        if cursor:
            account, group = child.account, cursor.group
            level = account.level_at(account.use + group.need.amount) if account else 0.0
            child.entry = (level, group.rank, child, cursor)
            insort(self._entries, child.entry)
        else:
            child.entry = None


class ShortestFirst(Fork):
    """A queue's namespaces. Those whose next jobs are equally long go by share."""

    __slots__ = ()

    def _enter(self, child: Turn, cursor: Cursor | None) -> None:
        child.entry = None
        if cursor:
            group = cursor.group
            child.entry = (length_and_level(group.template, cursor.line.seat.account), group.rank, child, cursor)
            insort(self._entries, child.entry)


def length_and_level(template: Template, namespace: Account, more_use: int = 0) -> int:
    """One number, in which the level only breaks ties."""
    level = namespace.level_at(namespace.use + more_use + template.need.amount)
    return (template.length << 64) + int(min(level, 2**10) * 2**53)


class MinimumsFirst(Turn):
    """A leaf queue's minimums, and then its surplus pods, including those of jobs that have just started."""

    __slots__ = ("_current", "_minimums", "_surplus")

    def __init__(self, minimums: Turn, surplus: Callable[[], Turn]) -> None:
        super().__init__()
        self._minimums = self._current = minimums
        self._surplus = surplus
        minimums.parent = self

    def head(self) -> Cursor | None:
        return self._or_surplus(self._current.head())

    def advance(self) -> Cursor | None:
        return self._or_surplus(self._current.advance())

    def _or_surplus(self, cursor: Cursor | None) -> Cursor | None:
        if cursor or self._current is not self._minimums:
            return cursor
        self._current = self._surplus()
        self._current.parent = self
        return self._current.head()

    def reopen(self, child: Turn) -> None:
        self._current = self._minimums


class Order:
    def __init__(self, seats: list[Seat], next_startable: Callable[[Line, int], int], shortest_first: bool) -> None:
        self._shortest_first = shortest_first
        self.next_startable = next_startable
        self.cursors: list[Cursor] = []
        self.exhausted: list[Cursor] = []
        self.unnoted: dict[Cursor, None] = {}  # those of them whose skipped jobs backfill has yet to see
        self._turns: dict[Account, Turn] = {}
        by_queue: dict[Account, list[Seat]] = {}
        for seat in seats:
            by_queue.setdefault(seat.queue, []).append(seat)
        turns = {queue: self._queue(members) for queue, members in by_queue.items()}
        self._turns.update(turns)
        self.top = self._join(turns, 0)

    def _queue(self, seats: list[Seat]) -> Turn:
        minimums = self._namespaces([seat.line for seat in seats], self._turns)
        if not any(seat.grows for seat in seats):
            return minimums
        return MinimumsFirst(minimums, lambda: self._namespaces([seat.growth for seat in seats], {}))

    def _namespaces(self, lines: list[Line], turns: dict[Account, Turn]) -> Turn:
        if len(lines) == 1:
            turns[lines[0].seat.account] = cursor = Cursor(self, lines[0])
            return cursor
        cursors: dict[Account, list[Turn]] = {}
        for line in lines:
            cursors.setdefault(line.seat.account, []).append(Cursor(self, line))
        turns.update(own := {account: Fork(each) if len(each) > 1 else each[0] for account, each in cursors.items()})
        return ShortestFirst(list(own.values())) if self._shortest_first else _fork(own)

    def _join(self, turns: dict[Account, Turn], depth: int) -> Turn:
        """Builds the tree above the leaf queues, leaving out every level at which there is no choice."""
        if len(turns) == 1:
            return next(iter(turns.values()))
        below: dict[Account, dict[Account, Turn]] = {}
        for queue, turn in turns.items():
            below.setdefault(queue.path[depth], {})[queue] = turn
        children = {account: self._join(each, depth + 1) for account, each in below.items()}
        self._turns.update(children)
        return _fork(children)

    def lowered(self, namespace: Account) -> bool:
        """It has lost pods, so it and the queues above it may now come sooner. False if nothing of theirs waits."""
        for account in reversed(namespace.path):
            if turn := self._turns.get(account):
                _reopen(turn)
                return True
        return False

    def close(self) -> None:
        """Undoes the tree's loops, so that the round's memory is free at once for the next."""
        for cursor in self.cursors:
            turn: Turn | None = cursor
            while turn:
                turn.entry = None
                turn.parent, turn = None, turn.parent
        vars(self).clear()

    def revive(self) -> bool:
        """There is new room, so lines that had nothing to start are looked at again."""
        exhausted, self.exhausted, self.unnoted = self.exhausted, [], {}
        for cursor in exhausted:
            _reopen(cursor)
        return bool(exhausted)


def _fork(children: dict[Account, Turn]) -> Turn:
    if len(children) == 1:
        return next(iter(children.values()))
    for account, child in children.items():
        child.account = account
    return Fork(list(children.values()))


def _reopen(turn: Turn) -> None:
    if isinstance(turn, Cursor):
        turn.position = 0
    while turn.parent:
        turn.parent.reopen(turn)
        turn = turn.parent
