"""The bounds that `expect: dynamic` learns from a metric's history.

A value is trend + rhythm + level + noise. A few such models replay the history; the one that predicted it best
predicts the new cycle, and its errors set the width. docs/dynamic-thresholds.md has the method and its accuracy.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import fmean, median

MOST_CYCLES = 60
FEWEST_CYCLES = 21

_SPREADS = 3.5  # from the expected value to a bound
# Steady series still have holidays: a change passes while it is under both of these.
_TOLERATED_CHANGE = 0.2
_TOLERATED_SPREADS = 30
_CONSTANT_CHANGE = 0.01  # tolerated where the history has no noise to measure
_MOST_FAULTS = 0.2  # what happens in a larger share of the cycles is normal
_NEW_LEVEL_CYCLES = 4
_OLD_LEVEL_CYCLES = 7
_PEERS = 5  # cycles that a slot's rhythm is taken from
_WINDOW = 7
_GAINS = (0.1, 0.35, 1.0)  # how much of an error moves the level: from a steady series to a random walk
_STRAY_ROWS = 3  # the 95% limit on the mean of a count that was seen to be 0
_RARE = 0.05
_LARGEST = 1e280  # leaves room for the arithmetic, as does its inverse


@dataclass(frozen=True)
class Bounds:
    """A value passes when `low <= value <= high`."""

    low: float
    high: float
    expected: float


@dataclass(frozen=True)
class _Series:
    """History as seen from the cycle being judged, which has time 0 and slot 0."""

    values: list[float]
    times: list[float]  # in cycles
    slots: list[int]  # places in the rhythm, such as days of the week
    period: int

    def only(self, keep: Sequence[bool]) -> "_Series":
        kept = [index for index, wanted in enumerate(keep) if wanted]
        values, times = [self.values[i] for i in kept], [self.times[i] for i in kept]
        return _Series(values, times, [self.slots[i] for i in kept], self.period)

    def by_slot(self) -> dict[int, list[int]]:
        members = defaultdict(list)
        for index, slot in enumerate(self.slots):
            members[slot].append(index)
        return dict(members)


@dataclass(frozen=True)
class _Scale:
    """A scale on which noise may be even: plain (power 1), square root (0.5) or logarithm (0)."""

    power: float
    shift: float = 0.0

    def to(self, value: float) -> float:
        return math.pow(value + self.shift, self.power) if self.power else math.log(value + self.shift)

    def back(self, scaled: float) -> float:
        if self.power == 1:
            return scaled
        shifted = max(scaled, 0) ** 2 if self.power else math.exp(min(scaled, math.log(_LARGEST)))
        return max(shifted - self.shift, 0.0)

    def stretch(self, value: float) -> float:
        """The derivative of `to`."""
        return (self.power or 1) * math.pow(value + self.shift, self.power - 1)


@dataclass(frozen=True)
class _Model:
    """A prediction for the new cycle, on its scale."""

    cost: float
    scale: _Scale
    centres: list[float]  # the prediction, then the one at the old level while a new level is young
    spread: float
    slope: float


def learn_bounds(history: Sequence[tuple[datetime, float]], at: datetime, *, rows: int | None = None) -> Bounds | None:
    """Bounds for the cycle `at` from earlier cycles, oldest first, or None when there are too few.

    With `rows`, the values are shares (0..1), and the one to be judged is a share of that many rows.
    """
    usable = [(time, float(value)) for time, value in history if abs(value) < _LARGEST][-MOST_CYCLES:]
    if len(usable) < FEWEST_CYCLES:
        return None
    times, values = [time for time, _ in usable], [value for _, value in usable]
    if rows is None and median(values) < 0:
        # The curved scales need positive values.
        found = _learn(_place(times, [-value for value in values], at), sampled=False)
        return Bounds(-found.high, -found.low, -found.expected)
    if rows is None:
        return _learn(_place(times, values, at), sampled=False)
    # A share is judged as a count of the rarer kind of row, whose sampling noise is known.
    rows = max(rows, 1)
    flipped = median(values) > 0.5
    counts = [max(1 - value if flipped else value, 0) * rows for value in values]
    found = _learn(_place(times, counts, at), sampled=True)
    low, high, expected = (min(count / rows, 1.0) for count in (found.low, found.high, found.expected))
    return Bounds(1 - high, 1 - low, 1 - expected) if flipped else Bounds(low, high, expected)


def _place(times: list[datetime], values: list[float], at: datetime) -> list[_Series]:
    """The history without a rhythm, then under each rhythm that cycles of its length may have."""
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
    cycles = [day / step for day in days]
    return [_Series(values, cycles, [tick % period for tick in ticks], period) for period, ticks in rhythms]


def _learn(placings: list[_Series], *, sampled: bool) -> Bounds:
    values = placings[0].values
    whole = sampled or all(value.is_integer() for value in values)
    if not sampled and len(set(values)) == 1:
        margin = _CONSTANT_CHANGE * abs(values[0])
        return Bounds(values[0] - margin, values[0] + margin, values[0])
    idle = _idle_slots(placings[-1])
    if 0 in idle:
        margin = max(_CONSTANT_CHANGE * _typical(values), _STRAY_ROWS * whole)
        return Bounds(-margin if min(values) < 0 else 0.0, margin, 0.0)
    placings = [series.only([slot not in idle for slot in placings[-1].slots]) for series in placings]
    values = placings[0].values
    models = (
        model
        for scale in _scales(values, whole=whole, sampled=sampled)
        for series in placings
        for model in _fit(series, scale, whole=whole)
    )
    bounds = _bounds(min(models, key=lambda model: model.cost), values, whole=whole, sampled=sampled)
    return _cover_bursts(bounds, values)


def _typical(values: list[float]) -> float:
    return max(median([abs(value) for value in values if value] or [1.0]), 1 / _LARGEST)


def _idle_slots(series: _Series) -> set[int]:
    """Slots that are zero by schedule, such as weekends, whose lack of noise says nothing about the others."""
    idle = {slot for slot, members in series.by_slot().items() if fmean(series.values[i] == 0 for i in members) > 0.5}
    busy = [value for value, slot in zip(series.values, series.slots, strict=True) if slot not in idle]
    scheduled = 3 <= len(busy) <= len(series.values) - 3 and busy.count(0) < _MOST_FAULTS * len(busy)
    return idle if scheduled else set()


def _scales(values: list[float], *, whole: bool, sampled: bool) -> list[_Scale]:
    if min(values) < 0:
        return [_Scale(1)]
    shift = 1.0 if whole else _typical(values) / 1000
    curved = [_Scale(0.5, shift * 3 / 8), _Scale(0, shift)]
    return curved if sampled else [_Scale(1), *curved]


def _fit(series: _Series, scale: _Scale, *, whole: bool) -> Iterator[_Model]:
    """One model for each gain, with the cost of its errors over the history."""
    scaled = [scale.to(value) for value in series.values]
    slope = _slope(series, scaled)
    flat = [value - slope * time for value, time in zip(scaled, series.times, strict=True)]
    *rhythm, rhythm_now = _rhythm(series, flat)
    levels = [value - offset for value, offset in zip(flat, rhythm, strict=True)]
    typical = _typical(series.values)
    least = max(0.3 * whole, 1e-12 * typical) * scale.stretch(typical)  # rounding
    jump = 3 * _spread([later - earlier for earlier, later in pairwise(levels)], least)
    for gain in _GAINS:
        errors, ends = _follow(levels, gain, jump)
        spread = _spread(errors, least)
        # The negative log likelihood, in which every fault costs the same whatever its size.
        cost = math.log(spread) + fmean(
            (error / spread) ** 2 / 2 - math.log(scale.stretch(value))
            if abs(error) < 4 * spread
            else 8 - math.log(scale.stretch(typical))
            for error, value in zip(errors, series.values, strict=True)
        )
        missed = max(-series.times[-1] - 1, 0)
        spread *= math.sqrt(1 + gain**2 * missed)
        yield _Model(cost, scale, [end + rhythm_now for end in ends], spread, slope)


def _slope(series: _Series, scaled: list[float]) -> float:
    """The change per cycle between cycles of one slot, or 0 unless most agree on its direction."""
    lag = _WINDOW if series.period == 1 else 1
    slopes = [
        (scaled[later] - scaled[earlier]) / (series.times[later] - series.times[earlier])
        for members in series.by_slot().values()
        for earlier, later in zip(members, members[lag:], strict=False)
        if series.times[later] > series.times[earlier]
    ]
    agreement = abs(sum((slope > 0) - (slope < 0) for slope in slopes))
    return median(slopes) if agreement > 2.5 * math.sqrt(len(slopes)) else 0.0


def _rhythm(series: _Series, flat: list[float]) -> list[float]:
    """Each cycle's offset from the level, then the new cycle's. No cycle votes on its own, so errors are honest."""
    members = series.by_slot()
    if len(members) == 1:
        return [0.0] * (len(flat) + 1)
    offsets = _less_running_median(flat, flat, len(members))
    usual = {slot: median(offsets[i] for i in indexes) for slot, indexes in members.items()}
    levels = [value - usual[slot] for value, slot in zip(flat, series.slots, strict=True)]
    offsets = _less_running_median(flat, levels, _WINDOW)
    usual = {slot: median(offsets[i] for i in indexes) for slot, indexes in members.items()}

    def offset(index: int, slot: int) -> float:
        peers = sorted((i for i in members.get(slot, ()) if i != index), key=lambda i: abs(i - index))
        votes = [offsets[i] for i in peers[:_PEERS]]
        if len(votes) < 3:
            # Too few to outvote a fault, so the slots on either side make up the number.
            others = sorted(usual.keys() - {slot}, key=lambda other: (other - slot) % series.period)
            sides = [usual[others[0]], usual[others[-1]]]
            votes += [fmean(sides)] if len(votes) == 2 else sides
        return median(votes)

    return [offset(index, slot) for index, slot in enumerate([*series.slots, 0])]


def _less_running_median(values: list[float], levels: list[float], window: int) -> list[float]:
    starts = (max(min(index - window // 2, len(values) - window), 0) for index in range(len(values)))
    return [value - median(levels[start : start + window]) for value, start in zip(values, starts, strict=True)]


def _follow(levels: list[float], gain: float, jump: float) -> tuple[list[float], list[float]]:
    """Track the level past faults. Gives each cycle's error, and the last level, with the old one if that is recent."""
    level = old = median(levels[:_WINDOW])
    old_until = 0
    errors: list[float] = []
    strays: list[float] = []
    for index, value in enumerate(levels):
        if index < old_until and abs(value - old) < abs(value - level):
            level, old_until = old, 0
        error = value - level
        errors.append(error)
        if abs(error) <= jump:
            level += gain * error
            strays = []
            continue
        strays = [*strays, value] if strays and (strays[-1] > level) == (error > 0) else [value]
        if len(strays) == _NEW_LEVEL_CYCLES:
            old, old_until = level, index + 1 + _OLD_LEVEL_CYCLES - _NEW_LEVEL_CYCLES
            level, strays = median(strays[1:]), []
    return errors, [level, old] if len(levels) < old_until else [level]


def _spread(errors: list[float], least: float) -> float:
    """A standard deviation that leaves faults out."""
    sizes = sorted(map(abs, errors))
    spread = max(sizes[int(0.7 * len(sizes))] / 1.036, least)  # 70% of normal errors are within 1.036 deviations
    for _ in range(2):
        kept = [size for size in sizes if size <= 3.5 * spread]
        spread = max(math.hypot(*kept) / math.sqrt(len(kept)), least)
    return spread


def _bounds(model: _Model, values: list[float], *, whole: bool, sampled: bool) -> Bounds:
    scale, centre = model.scale, model.centres[0]
    expected = scale.back(centre)
    spread = model.spread / scale.stretch(expected)  # in the values' own unit
    reach = _SPREADS * (1 + 4 / len(values)) * model.spread  # a spread from few cycles may be too small
    tolerated = min(_TOLERATED_CHANGE * abs(expected), _TOLERATED_SPREADS * spread)
    if abs(model.slope) > reach:
        # A table that grows this steadily has missed a load when it stands still.
        tolerated = min(tolerated, abs(model.slope) / scale.stretch(expected) / 2)
    elif spread < max(1e-9 * abs(expected), 0.5 * whole):
        tolerated = max(tolerated, _CONSTANT_CHANGE * abs(expected))
    low = min(scale.back(min(model.centres) - reach), expected - tolerated)
    high = max(scale.back(max(model.centres) + reach), expected + tolerated)
    if not scale.power:
        # On a skewed series the logarithm would reach so far that nothing is too high.
        high = min(high, 5 * max(expected, _usual_peak(values)))
    if whole:
        # Rounding outwards lets a small count move by one, but must not make zero normal.
        low, high = float(math.floor(low)), float(math.ceil(high))
        if not sampled and expected > 0.5 and fmean(value <= 0 for value in values) < _RARE:
            low = max(low, min(expected, 1.0))
    if sampled or (whole and 0 <= expected < max(2 * spread * spread, 0.5)):
        # Counts of chance events vary at least as much as a Poisson count.
        margin = _SPREADS * math.sqrt(expected)
        low, high = min(low, expected - margin), max(high, expected + margin + (_STRAY_ROWS if sampled else 1))
    floor = 0.0 if min(values) >= 0 else -math.inf
    return Bounds(max(low, floor), max(high, floor), max(expected, floor))


def _cover_bursts(bounds: Bounds, values: list[float]) -> Bounds:
    """Where zeros and amounts alternate at random, as refunds do, both are normal."""
    amounts = [value for value in values if value > 0]
    switches = sum((earlier == 0) != (later == 0) for earlier, later in pairwise(values))
    if min(len(amounts), values.count(0), switches) <= _MOST_FAULTS * len(values):
        return bounds
    return Bounds(min(bounds.low, 0.0), max(bounds.high, 3 * _usual_peak(amounts)), bounds.expected)


def _usual_peak(values: list[float]) -> float:
    return sorted(values)[int((1 - _MOST_FAULTS) * (len(values) - 1))]
