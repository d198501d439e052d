"""Amounts of several resources packed into one integer, so that adding or comparing them is one operation.

Each resource has a lane of LANE_BITS. Vectors add and subtract as plain integers, and a lane may go negative.
Adding BIAS to a lane sets its sign bit exactly when it is not negative, which tests every lane at once.
Vectors sort by their highest lane first: extended resources, GPUs, CPUs, memory, storage.
"""

from collections.abc import Iterable, Iterator

from fairlog.events.specs import CPU, GPU, MEMORY, WHOLE_GPU, Amounts

TIE_BITS = 30  # left free below the lanes, for the node number that makes an index key unique
LANE_BITS = 90  # room to add up millions of 63-bit amounts
LANE_MASK = (1 << LANE_BITS) - 1
SIGN_BIT = LANE_BITS - 2
BIAS = 1 << SIGN_BIT
PLENTY = 1 << 80  # more than any cluster has
# Storage, memory and CPU have the first three lanes. All other resources are called devices here.
BELOW_DEVICES = (1 << TIE_BITS + 3 * LANE_BITS) - 1
GPU_LANE = LANE_MASK << TIE_BITS + 3 * LANE_BITS
ONE_GPU = WHOLE_GPU << TIE_BITS + 3 * LANE_BITS


class Lanes:
    """Gives each resource name a lane, in the order in which the log first uses them."""

    def __init__(self, names: Iterable[str] = ("ephemeral-storage", MEMORY, CPU, GPU)) -> None:
        self.shifts: dict[str, int] = {}
        self.signs = 0  # the sign bit of every lane
        self.ones = 0
        for name in names:
            self.shift(name)

    def shift(self, name: str) -> int:
        if name not in self.shifts:
            self.shifts[name] = shift = TIE_BITS + LANE_BITS * len(self.shifts)
            self.signs += BIAS << shift
            self.ones += 1 << shift
        return self.shifts[name]

    def pack(self, amounts: Amounts) -> int:
        vector, shifts = 0, self.shifts
        for name, amount in amounts:
            vector += amount << (shifts.get(name) or self.shift(name))
        return vector

    def signs_of(self, names: Iterable[str]) -> int:
        return sum(BIAS << self.shift(name) for name in dict.fromkeys(names))

    def nonzero(self, vector: int) -> int:
        """The sign bits of the lanes that are above zero."""
        return (vector + self.signs - self.ones) & self.signs

    def unpack(self, vector: int) -> dict[str, int]:
        biased = vector + self.signs
        amounts = ((name, (biased >> shift & LANE_MASK) - BIAS) for name, shift in self.shifts.items())
        return {name: amount for name, amount in amounts if amount}

    def clamp(self, vector: int) -> int:
        """With every negative lane raised to zero."""
        biased = vector + self.signs
        kept = biased & self.signs
        return biased & (kept - (kept >> SIGN_BIT))

    def least(self, first: int, second: int) -> int:
        return first - self.clamp(first - second)

    def greatest(self, vectors: Iterable[int]) -> int:
        most = 0
        for vector in vectors:
            most += self.clamp(vector - most)
        return most

    def lack(self, room: int, amount: int, signs: int) -> tuple[str, int]:
        """The highest of the lanes in `signs` in which room falls short of amount, and by how much."""
        short = self.clamp(amount - self.clamp(room)) & whole_lanes(signs)
        if not short:
            return "", 0
        lane = (short.bit_length() - 1 - TIE_BITS) // LANE_BITS
        return list(self.shifts)[lane], short >> (TIE_BITS + lane * LANE_BITS)


def whole_lanes(signs: int) -> int:
    """A mask that keeps the lanes with these sign bits, in a vector with no negative lane."""
    return signs - (signs >> SIGN_BIT)


def shifts_of(signs: int) -> Iterator[int]:
    while signs:
        top = signs.bit_length() - 1
        yield top - SIGN_BIT
        signs ^= 1 << top


class Ask:
    """An amount, ready to be compared: it fits `room` if `(room + probe) & asked == asked`.

    Only the resources that it asks for count. The hottest loops spell that test out instead of calling `fits`.
    """

    __slots__ = ("amount", "asked", "probe")

    def __init__(self, lanes: Lanes, amount: int) -> None:
        self.amount = amount
        self.probe = lanes.signs - amount
        self.asked = (amount + lanes.signs - lanes.ones) & lanes.signs

    def fits(self, room: int) -> bool:
        return (room + self.probe) & self.asked == self.asked

    def times_in(self, room: int, most: int) -> int:
        """How many of it fit, up to `most`."""
        probe, asked, amount = room + self.probe, self.asked, self.amount
        if probe & asked != asked:
            return 0
        if most == 1 or (probe - amount * (most - 1)) & asked == asked:
            return most
        if (probe - amount) & asked != asked:
            return 1
        biased = probe + amount
        return min(((biased >> s & LANE_MASK) - BIAS) // (amount >> s & LANE_MASK) for s in shifts_of(asked))
