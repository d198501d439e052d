"""When a job is within a queue's guarantee, and when a guarantee shelters a victim."""

from fairlog.scheduler.model.lines import Group
from fairlog.scheduler.model.pools import Account, Seat
from fairlog.scheduler.model.vectors import BELOW_DEVICES, Ask, Lanes


def counts_for(account: Account, asked: int) -> bool:
    """It must name something that is asked for, and all of it besides CPU, memory and storage."""
    return bool(asked & account.guaranteed) and asked & ~account.guaranteed <= BELOW_DEVICES


def is_within(account: Account, ask: Ask, other_use: int) -> bool:
    named = ask.asked & account.guaranteed
    return counts_for(account, ask.asked) and (account.guarantee - other_use + ask.probe) & named == named


def guarantors(seat: Seat, need: Ask) -> list[Account]:
    """The queues whose guarantee this much more is within, from the top."""
    return [account for account in seat.guarantors if is_within(account, need, account.use)]


def backers(seat: Seat, group: Group) -> list[Account]:
    """Those of them that count for the group's jobs, whose other tasks may ask for more resources."""
    return [account for account in guarantors(seat, group.need) if counts_for(account, group.template.holds)]


def shelters(lanes: Lanes, account: Account, held: Ask, use_without: int) -> bool:
    """Whether, in every guaranteed resource the victim holds, its queue would fall short by half of that or more."""
    if not counts_for(account, held.asked):
        return False
    named = held.asked & account.guaranteed
    return (2 * (account.guarantee - use_without) - held.amount + lanes.signs) & named == named
