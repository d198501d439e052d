"""When a job is within a queue's guarantee, and when a guarantee shelters a victim."""

from fairlog.scheduler.model.pools import Account, Seat
from fairlog.scheduler.model.vectors import BIAS, LANE_BITS, TIE_BITS, Ask, Lanes

# Storage, memory and CPU have the first three lanes. A guarantee need not name them to count.
ORDINARY = sum(BIAS << TIE_BITS + lane * LANE_BITS for lane in range(3))


def counts_for(account: Account, asked: int) -> bool:
    return bool(asked & account.guaranteed) and not asked & ~account.guaranteed & ~ORDINARY


def is_within(account: Account, ask: Ask, other_use: int) -> bool:
    named = ask.asked & account.guaranteed
    return counts_for(account, ask.asked) and (account.guarantee - other_use + ask.probe) & named == named


def guarantors(seat: Seat, need: Ask) -> list[Account]:
    """The queues whose guarantee a waiting job is within, from the top."""
    return [account for account in seat.guarantors if is_within(account, need, account.use)]


def shelters(lanes: Lanes, account: Account, held: Ask, use_without: int) -> bool:
    """Whether, in every guaranteed resource the victim holds, its queue would fall short by half of that or more."""
    if not counts_for(account, held.asked):
        return False
    named = held.asked & account.guaranteed
    return (2 * (account.guarantee - use_without) - held.amount + lanes.signs) & named == named
