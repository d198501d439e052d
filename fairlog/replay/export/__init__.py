"""One cycle as a scenario file: `capture` it, perhaps `shrink` it, and write it down with names from `masking`."""

from fairlog.events.log import Log
from fairlog.replay.export.capture import capture
from fairlog.replay.export.masking import Mask, Unmasked
from fairlog.replay.export.shrink import shrink
from fairlog.replay.export.writer import Writer, as_yaml

__all__ = ["export_cycle"]


def export_cycle(log: Log, cycle: int, job: str | None = None, masked: bool = True) -> str:
    """`job` is the id of the job whose fate a shrunk case is to show."""
    case = capture(log, cycle)
    if job:
        case = shrink(case, job)
    mask = Mask(case)
    Writer(case, mask).scenario()  # lets it see every name before it gives any
    return as_yaml(Writer(case, mask.give() if masked else Unmasked(case, mask.seen("job"))).scenario())
