"""The sizes that are worth weighing for one job."""

from collections.abc import Callable, Sequence

from fairlog.scheduler.actions.resize.packing import Option, Place

FINE_SIZES = 64  # beyond this many replicas, sizes are about 3% apart


def options_for(
    curves: tuple[Sequence[float], Sequence[float]],
    sizes: range,
    current: Place,
    cost: Callable[[float, bool], float],
) -> list[Option]:
    """`curves` give the speed by replicas, from 0, on one node and on several. `cost` takes a speed and whether the
    job stays where it is. A size no faster than a smaller one is left out."""
    options = []
    if (replicas := sum([count for _, count in current])) in sizes:
        spans = len(current) > 1
        options.append(Option(cost(curves[spans][replicas], True), replicas, spans, True))
    for spans in (False, True):
        curve, fastest, last = curves[spans], -1.0, 0
        for replicas in range(max(sizes.start, 2 * spans), min(sizes.stop, len(curve))):
            is_apart = replicas <= FINE_SIZES or 32 * (replicas - last) >= last or replicas == sizes[-1]
            if curve[replicas] > fastest and is_apart:
                fastest, last = curve[replicas], replicas
                options.append(Option(cost(fastest, False), replicas, spans))
    return options
