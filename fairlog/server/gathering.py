"""Small submissions that one token makes at the same time share a write, and a wait for the scheduler."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable
from itertools import islice

from fairlog.events.requests.raw import RawJobSubmitted
from fairlog.ingester.outcomes import Outcome
from fairlog.ingester.submission import Submission

SMALL_BYTES = 65_536
AT_ONCE = 2  # so that one group is stored while another waits for its cycle

Send = Callable[[Callable[[], Submission]], Awaitable[list[Outcome]]]


class Gathering:
    """Nobody waits for company: a group is whatever came while earlier ones were under way."""

    def __init__(self) -> None:
        self._turns: dict[Hashable, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(AT_ONCE))
        self._open: dict[Hashable, tuple[list[Submission], asyncio.Task[list[list[Outcome]]]]] = {}

    async def send(self, checked: Submission, options: Hashable, send: Send) -> list[Outcome]:
        """`send` must do the same for all who give the same sender and `options`."""
        if not _can_share(checked):
            return await send(lambda: checked)
        if (key := (checked.sender, options)) not in self._open:
            self._open[key] = [], asyncio.create_task(self._send_group(checked.sender, key, send))
        group, sending = self._open[key]
        place = len(group)
        group.append(checked)
        return (await asyncio.shield(sending))[place]

    async def _send_group(self, sender: str, key: Hashable, send: Send) -> list[list[Outcome]]:
        async with self._turns[sender]:
            group, _ = self._open.pop(key)
            documents = [document for each in group for document in each.documents]
            outcomes = iter(await send(lambda: Submission(documents, sender) if group[1:] else group[0]))
        return [list(islice(outcomes, len(each.expansion.events))) for each in group]


def _can_share(checked: Submission) -> bool:
    """A dependency by name could be taken for a job of another request."""
    are_plain = all(isinstance(each, RawJobSubmitted) and not each.depends_on for each in checked.requests)
    return are_plain and sum(part.size for part in checked.expansion.parts) <= SMALL_BYTES
