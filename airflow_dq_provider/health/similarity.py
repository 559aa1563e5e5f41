"""Finding tables that have mostly the same columns, without comparing every pair."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping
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
    """For each set that shares at least `threshold` of their union with another, return one such other.

    Two such sets have a member in common among their few rarest, so only those are looked up (prefix filtering).
    """
    frequency = Counter(chain.from_iterable(sets.values()))
    rank = {member: position for position, member in enumerate(sorted(frequency, key=lambda it: (frequency[it], it)))}
    holders: dict[frozenset[int], list[Key]] = defaultdict(list)
    for key, members in sets.items():
        holders[frozenset(rank[member] for member in members)].append(key)
    rarest = {ranks: sorted(ranks)[: len(ranks) - ceil(threshold * len(ranks) - _ROUNDING) + 1] for ranks in holders}
    index = defaultdict(list)
    for ranks, prefix in rarest.items():
        for member in prefix:
            index[member].append(ranks)

    twins: dict[Key, Twin[Key]] = {}
    for ranks, keys in holders.items():
        if len(keys) > 1:
            twins |= {key: Twin(keys[key == keys[0]], len(ranks), len(ranks)) for key in keys}
            continue
        for other in chain.from_iterable(index[member] for member in rarest[ranks]):
            shared = len(ranks & other)
            if shared >= threshold * (total := len(ranks) + len(other) - shared) - _ROUNDING and other is not ranks:
                twins[keys[0]] = Twin(holders[other][0], shared, total)
                break
    return twins
