"""Finds the jobs that a scenario means by `a1`, `a1-0` or `a1+b1`."""

from bisect import bisect_right

from fairlog.events.requests.base import Fault, shown


class Groups:
    """Jobs are numbered from 0 in the order of submission."""

    def __init__(self) -> None:
        self.total = 0
        self._members: dict[str, list[range]] = {}  # a name that is submitted again adds to its group
        self._starts: list[int] = []
        self._names: list[str] = []

    def add(self, name: str, size: int) -> range:
        numbers = range(self.total, self.total + size)
        self._members.setdefault(name, []).append(numbers)
        self._starts.append(self.total)
        self._names.append(name)
        self.total += size
        return numbers

    def group_of(self, number: int) -> str:
        return self._names[bisect_right(self._starts, number) - 1]

    def find(self, key: str) -> list[range]:
        """Empty if the key names no one group or job."""
        if key in self._members:
            return self._members[key]
        name, _, index = key.rpartition("-")
        if not index.isdecimal() or len(index) > 18:
            return []
        place = int(index)
        return [numbers[place : place + 1] for numbers in self._members.get(name, ()) if place < len(numbers)]

    def resolve(self, key: str) -> list[range]:
        """Raises Fault."""
        if found := self.find(key):
            return found
        for part in map(str.strip, key.split("+")):
            if not self.find(part):
                raise Fault(f"no earlier step submits a job or group named {shown(part)}")
            found += self.find(part)
        return found

    def numbers(self, key: str) -> list[int]:
        return sorted({number for numbers in self.resolve(key) for number in numbers})
