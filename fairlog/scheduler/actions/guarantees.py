"""When a job is within a queue's guarantee, and when a guarantee shelters a victim."""

from fairlog.scheduler.model.lines import Group
from fairlog.scheduler.model.pools import Account, Seat
from fairlog.scheduler.model.vectors import BELOW_DEVICES, Ask, Lanes


def counting(seat: Seat, holds: int) -> list[Account]:
    """The queues, from the top, whose guarantee names all that a job's tasks ask for but CPU, memory and storage."""
    return [account for account in seat.guarantors if holds & ~account.guaranteed <= BELOW_DEVICES]


def is_within(account: Account, ask: Ask, other_use: int) -> bool:
    named = ask.asked & account.guaranteed
    return bool(named) and (account.guarantee - other_use + ask.probe) & named == named


def guarantors(seat: Seat, group: Group) -> list[Account]:
    """The queues whose guarantee a waiting job is within, from the top."""
    return [each for each in counting(seat, group.template.holds) if is_within(each, group.need, each.use)]


def shelters(lanes: Lanes, account: Account, held: Ask, use_without: int) -> bool:
    """Whether, in every guaranteed resource the victim holds, its queue would fall short by half of that or more."""
    named = held.asked & account.guaranteed
    return bool(named) and (2 * (account.guarantee - use_without) - held.amount + lanes.signs) & named == named
