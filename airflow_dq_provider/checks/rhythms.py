"""Where earlier cycles lie in time, and the trend and the rhythm of their values.

A rule's groups mostly share their cycles, so all that depends on the times alone is worked out once.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property, lru_cache
from itertools import compress, pairwise
from operator import itemgetter, sub
from statistics import fmean, median

WINDOW = 7
_PEERS = 5  # cycles that a slot's rhythm is taken from


@dataclass(frozen=True, eq=False)
class Calendar:
    """Earlier cycles as seen from the one being judged, which has time 0 and slot 0."""

    times: tuple[float, ...]  # in cycles
    slots: tuple[int, ...]  # places in the rhythm, such as days of the week
    period: int

    @cached_property
    def by_slot(self) -> dict[int, list[int]]:
        members = defaultdict(list)
        for index, slot in enumerate(self.slots):
            members[slot].append(index)
        return dict(members)

    def slope(self, values: list[float]) -> float:
        """The change per cycle between cycles of one slot, or 0 unless most agree on its direction."""
        slopes = [(values[later] - values[earlier]) / span for earlier, later, span in self._like_cycles]
        agreement = abs(sum([1 if slope > 0 else -1 for slope in slopes if slope]))
        return median(slopes) if agreement > 2.5 * math.sqrt(len(slopes)) else 0.0

    def rhythm(self, flat: list[float]) -> list[float]:
        """Each cycle's offset from the level, then the new cycle's. No cycle votes on its own, so errors are honest."""
        if len(self.by_slot) == 1:
            return [0.0] * (len(flat) + 1)
        usual = self._usual(_less_running_median(flat, flat, len(self.by_slot)))
        levels = [value - usual[slot] for value, slot in zip(flat, self.slots, strict=True)]
        offsets = _less_running_median(flat, levels, WINDOW)
        if self._full_panels:
            return [sorted(peers(offsets))[_PEERS // 2] for peers in self._full_panels]
        usual = self._usual(offsets)
        rhythm = []
        for peers, sides in self._voters:
            votes = [*map(offsets.__getitem__, peers)]
            if sides:
                around = [usual[slot] for slot in sides]
                votes += [fmean(around)] if len(votes) == 2 else around
            rhythm.append(median(votes))
        return rhythm

    def _usual(self, offsets: list[float]) -> dict[int, float]:
        return {slot: median([*map(offsets.__getitem__, members)]) for slot, members in self.by_slot.items()}

    @cached_property
    def _like_cycles(self) -> list[tuple[int, int, float]]:
        """Pairs of them, each with the time between."""
        lag = WINDOW if self.period == 1 else 1
        pairs = (pair for members in self.by_slot.values() for pair in zip(members, members[lag:], strict=False))
        return [(early, late, span) for early, late in pairs if (span := self.times[late] - self.times[early]) > 0]

    @cached_property
    def _full_panels(self) -> list[Callable[[list[float]], tuple[float, ...]]]:
        """A quick way to each cycle's votes, if all have every peer, as after six weeks of days."""
        is_full = all(len(peers) == _PEERS for peers, _ in self._voters)
        return [itemgetter(*peers) for peers, _ in self._voters] if is_full else []

    @cached_property
    def _voters(self) -> list[tuple[list[int], list[int]]]:
        """Each cycle's nearest peers and, where they are too few to outvote a fault, the slots on either side."""

        def voters(index: int, slot: int) -> tuple[list[int], list[int]]:
            peers = sorted((i for i in self.by_slot.get(slot, ()) if i != index), key=lambda i: abs(i - index))
            if len(peers) >= 3:
                return peers[:_PEERS], []
            others = sorted(self.by_slot.keys() - {slot}, key=lambda other: (other - slot) % self.period)
            return peers, [others[0], others[-1]]

        return [voters(index, slot) for index, slot in enumerate([*self.slots, 0])]


@lru_cache(maxsize=128)
def calendars(times: tuple[datetime, ...], at: datetime) -> Sequence[Calendar]:
    """The cycles without a rhythm, then under each rhythm that cycles of their length may have."""
    days = [(time - at) / timedelta(days=1) for time in times]
    gaps = sorted(later - earlier for earlier, later in pairwise(days) if later > earlier) or [1.0]
    step = gaps[len(gaps) // 3]  # below the median, which missing cycles pull up
    rhythms = [(1, [0] * len(times))]
    if step < 0.75:
        per_day = max(24, round(1 / step))
        ticks = [round(day * per_day) for day in days]
        rhythms += [(length * per_day, ticks) for length in (1, 7) if days[-1] - days[0] > 0.8 * length]
    elif step < 6:
        rhythms.append((7, [(time.date() - at.date()).days for time in times]))
    elif 27 < step < 100:
        rhythms.append((12, [time.month - at.month for time in times]))
    cycles = tuple(day / step for day in days)
    return [Calendar(cycles, tuple(tick % period for tick in ticks), period) for period, ticks in rhythms]


@lru_cache(maxsize=128)
def thinned(calendar: Calendar, kept: tuple[bool, ...]) -> Calendar:
    return Calendar(tuple(compress(calendar.times, kept)), tuple(compress(calendar.slots, kept)), calendar.period)


def _less_running_median(values: list[float], levels: list[float], window: int) -> list[float]:
    window = min(window, len(levels))
    half = window // 2
    runs = map(sorted, zip(*[levels[start:] for start in range(window)], strict=False))
    medians = [run[half] for run in runs] if window % 2 else [(run[half - 1] + run[half]) / 2 for run in runs]
    # The cycles at either end share the first and the last whole window.
    padded = medians[:1] * half + medians + medians[-1:] * half
    return list(map(sub, values, padded))
