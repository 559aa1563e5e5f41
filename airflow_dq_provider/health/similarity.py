"""Finding tables that have mostly the same columns, from an index of which tables have each column."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from itertools import chain
from math import ceil
from typing import Generic, NamedTuple, TypeVar

Key = TypeVar("Key", bound=Hashable)
_ROUNDING = 1e-9


class Twin(NamedTuple, Generic[Key]):
    other: Key
    shared: int
    total: int


def find_twins(sets: Mapping[Key, Collection[str]], threshold: float) -> dict[Key, Twin[Key]]:
    """For each set that shares at least `threshold` of their union with another, return the one that shares most.

    No pair is compared. Each set is a bit of an integer, so one set's overlaps with all are added up at once.
    """
    keys = sorted(sets, key=lambda key: len(sets[key]))
    sizes = [len(sets[key]) for key in keys]
    frequency = Counter(chain.from_iterable(sets.values()))
    holders: dict[str, int] = defaultdict(int)
    for position, key in enumerate(keys):
        for member in sets[key]:
            if frequency[member] > 1:
                holders[member] |= 1 << position

    twins = {}
    for position, (key, size) in enumerate(zip(keys, sizes, strict=True)):
        indexed = [holders[member] for member in sets[key] if member in holders]
        digits = _add_up(indexed)
        for shared in range(len(indexed), max(1, ceil(threshold * size - _ROUNDING)) - 1, -1):
            largest = shared / threshold + shared - size + _ROUNDING
            others = ((1 << bisect_right(sizes, largest)) - 1) & ~(1 << position)
            if found := _with_count(others, digits, shared):
                other = (found & -found).bit_length() - 1
                twins[key] = Twin(keys[other], shared, size + sizes[other] - shared)
                break
    return twins


def _add_up(bit_sets: Iterable[int]) -> list[int]:
    """Count how many of them have each bit. Entry n holds the nth binary digit of every count."""
    digits: list[int] = []
    for carry in bit_sets:
        for place, digit in enumerate(digits):
            digits[place], carry = digit ^ carry, digit & carry
            if not carry:
                break
        if carry:
            digits.append(carry)
    return digits


def _with_count(among: int, digits: list[int], count: int) -> int:
    for place, digit in enumerate(digits):
        among = among & digit if count >> place & 1 else among & ~digit
    return among
