"""A monitor's cycles, and which of them each baseline looks at."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property

from airflow_dq_provider.model.measurement import Cycle
from airflow_dq_provider.rules.baselines import Baseline
from airflow_dq_provider.rules.dates import months_later
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.rules.partitions import PartitionExpression

# How many times a baseline steps back, its first try included.
MOST_STEPS = 5
# And how many more, through history alone, where those steps met only bad data.
FURTHER_STEPS = 60
# `previous` looks this many periods back for a partition that history lacks, which reaches a weekly one.
_PREVIOUS_PERIODS = 8
_DAY = timedelta(days=1)
_MONTH = timedelta(days=365.25 / 12)
_PERIODS = {
    "year": 12 * _MONTH,
    "month": _MONTH,
    "day": _DAY,
    "hour": timedelta(hours=1),
    "minute": timedelta(minutes=1),
    "second": timedelta(seconds=1),
}

# Cycles in order of preference, of which the first that is fit gives one value.
Choice = list[Cycle]


def current_cycle(monitor: Monitor, at: datetime) -> Cycle:
    return Timeline(monitor, at).current


@dataclass
class Timeline:
    """The cycles up to the scheduled time `at`."""

    monitor: Monitor
    at: datetime

    def __post_init__(self) -> None:
        self._scheduled_times: dict[str, datetime] = {}

    @cached_property
    def partition(self) -> PartitionExpression:
        return self.monitor.partition.anchored(self.at)

    @cached_property
    def current(self) -> Cycle:
        partition = self.monitor.partition.resolve(self.at)
        if self.partition.has_dates:
            return Cycle(partition.key, partition, self.partition.start(self.at))
        return Cycle(f"{partition.key}@{self.at.astimezone(UTC).isoformat()}", partition, self.at.replace(tzinfo=None))

    def scheduled_time(self, cycle: Cycle) -> datetime | None:
        """When an earlier cycle's date expressions are evaluated. None for one that only history knows of."""
        return self._scheduled_times.get(cycle.key)

    def reach(self, baseline: Baseline) -> timedelta:
        """How far back `choices` may look."""
        if baseline.kind == "previous":
            return self._period * _PREVIOUS_PERIODS if self.partition.has_dates else timedelta()
        if baseline.kind == "mean":
            return baseline.count * _DAY + self._period + _DAY
        return (max(_interval(baseline), self._period) + _DAY) * (MOST_STEPS + 1)

    def choices(self, baseline: Baseline, known: Sequence[Cycle]) -> list[Choice]:
        """`known` is history, newest first. The baseline is the mean of what the choices give."""
        if baseline.kind == "previous":
            return [self.latest(_PREVIOUS_PERIODS, known)]
        each = [self._stepped(baseline, step, known) for step in range(1, _steps(baseline) + 1)]
        if baseline.kind == "mean":
            return list({choice[0].key: choice for choice in each if choice}.values())
        return [[cycle for choice in each for cycle in choice]]

    def further_reach(self, baseline: Baseline) -> tuple[timedelta, int]:
        """How far back `further_back` may look, and at how many cycles in any case."""
        if baseline.kind == "previous":
            return timedelta(), MOST_STEPS + FURTHER_STEPS
        return self.reach(baseline) + max(_interval(baseline), self._period) * FURTHER_STEPS, 0

    def further_back(self, baseline: Baseline, known: Sequence[Cycle]) -> Choice:
        """The known cycles that the baseline comes to if it goes on stepping back."""
        if baseline.kind == "previous":
            return list(known)
        keys = {cycle.key for cycle in known}
        steps = range(1, _steps(baseline) + FURTHER_STEPS + 1)
        cycles = {cycle.key: cycle for step in steps for cycle in self._stepped(baseline, step, known)}
        return [cycle for key, cycle in cycles.items() if key in keys]

    def latest(self, periods: int, known: Sequence[Cycle]) -> list[Cycle]:
        """The known cycles and the last few partitions, newest first."""
        spans = (self._period * step for step in range(1, periods + 1)) if self.partition.has_dates else ()
        cycles = {cycle.key: cycle for cycle in (*known, *self._partitions(spans, is_elapsed=True))}
        return sorted(cycles.values(), key=lambda cycle: cycle.start, reverse=True)

    @property
    def _period(self) -> timedelta:
        return _PERIODS[self.partition.period or "day"]

    def _stepped(self, baseline: Baseline, step: int, known: Sequence[Cycle]) -> Choice:
        now, interval = self.current.start, _interval(baseline)
        if baseline.kind == "month_start":
            first = months_later(now.replace(day=1), (now.day > 1) - step)
            span = now - first
        elif self.partition.has_dates and baseline.kind == "mean":
            span = max(interval * step, self._period)
        elif self.partition.has_dates:
            # A day before a monthly partition is the month before.
            span = max(interval, self._period) * step
        else:
            span = interval * step
        if self.partition.has_dates:
            return self._partitions([span], is_elapsed=baseline.kind == "hours")
        wanted = now - span
        if baseline.kind == "hours":
            near = [cycle for cycle in known if abs(cycle.start - wanted) < interval / 2]
        else:
            near = [cycle for cycle in known if cycle.start.date() == wanted.date()]
        return sorted(near, key=lambda cycle: abs(cycle.start - wanted))

    def _partitions(self, spans: Iterable[timedelta], *, is_elapsed: bool) -> list[Cycle]:
        """`is_elapsed` says that the spans are not calendar days, which matters to periods shorter than a day."""
        cycles = []
        for span in spans:
            if self._period >= _MONTH:
                at = months_later(self.at, -round(span / _MONTH))
            elif is_elapsed and self._period < _DAY:
                at = (self.at.astimezone(UTC) - span).astimezone(self.at.tzinfo)
            else:
                at = self.at - span
            partition, start = self.partition.resolve(at), self.partition.start(at)
            if partition.key != self.current.key and start < self.current.start:
                self._scheduled_times.setdefault(partition.key, at)
                cycles.append(Cycle(partition.key, partition, start))
        return cycles


def _steps(baseline: Baseline) -> int:
    return baseline.count if baseline.kind == "mean" else MOST_STEPS


def _interval(baseline: Baseline) -> timedelta:
    if baseline.kind == "hours":
        return timedelta(hours=baseline.count)
    return {"days": baseline.count * _DAY, "month_start": _MONTH}.get(baseline.kind, _DAY)


def cycle_name(cycle: Cycle) -> str:
    """For people."""
    return cycle.key if cycle.key == cycle.partition.key else cycle.start.isoformat(" ", "minutes")
