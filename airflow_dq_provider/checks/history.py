"""What the store remembers of a monitor's metrics."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, datetime
from fractions import Fraction
from typing import Any, NamedTuple

from airflow_dq_provider.checks.check import Check, Reading
from airflow_dq_provider.checks.cycles import Timeline
from airflow_dq_provider.checks.measure import Observation
from airflow_dq_provider.model.measurement import MEMORY_CYCLE, Cycle, Group, Measurement
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.table import Table, digest
from airflow_dq_provider.model.values import exact
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.history import held_cycles, load_series

# More groups than this are kept only for a rule that has a baseline.
_MOST_GROUPS_KEPT = 1000
_MEMORY = Cycle(MEMORY_CYCLE, Partition(), datetime(2000, 1, 1))


class Sample(NamedTuple):
    value: Fraction | int
    whole: int  # what the value is a share of


# None for a cycle that had no rows.
Samples = Mapping[Group, Sample] | None


class History:
    def __init__(self, store: Store, table: Table, timeline: Timeline) -> None:
        self.timeline = timeline
        self.measured: list[Measurement] = []  # earlier partitions, for the caller to store
        self._store, self._table = store, table
        self._samples: dict[str, dict[str, Samples]] = defaultdict(dict)
        self._cycles: dict[str, dict[str, Cycle]] = defaultdict(dict)
        self._series: dict[int, str] = {}
        self._held: set[str] = set()
        self._blocked: dict[str, set[str]] = defaultdict(set)

    def series(self, rule: Check) -> str:
        if id(rule) not in self._series:
            where = self.timeline.monitor.where or ""
            self._series[id(rule)] = digest(
                self._table.id, self.timeline.partition.shape, where, rule.metric_identity()
            )
        return self._series[id(rule)]

    def load(self, wanted: Iterable[tuple[Check, datetime, int]]) -> None:
        """Read each rule's cycles since a time, or its latest few if those are more."""
        with self._store.read() as connection:
            for series, since, at_least in {(self.series(rule), since, count) for rule, since, count in wanted}:
                before = self.timeline.current.start
                found, blocked = load_series(connection, series, before=before, since=since, at_least=at_least)
                self._blocked[series] |= blocked
                for measurement in found:
                    self._note(measurement)

    def load_holds(self, cycles: Collection[Cycle]) -> None:
        with self._store.read() as connection:
            self._held |= held_cycles(connection, self._table, cycles)

    def known(self, rule: Check) -> list[Cycle]:
        return sorted(self._cycles[self.series(rule)].values(), key=lambda cycle: cycle.start, reverse=True)

    def is_held(self, rule: Check, cycle: Cycle) -> bool:
        """Whether it is pending, or blocked and not released."""
        return cycle.key in self._held or cycle.key in self._blocked[self.series(rule)]

    def has(self, rule: Check, cycle: Cycle) -> bool:
        return cycle.key in self._samples[self.series(rule)]

    def samples(self, rule: Check, cycle: Cycle) -> Samples:
        """None unless the cycle is fit to be a baseline."""
        return None if self.is_held(rule, cycle) else self._samples[self.series(rule)].get(cycle.key)

    def add(self, rule: Check, cycle: Cycle, observation: Observation | None) -> None:
        """A partition without rows is not stored, since it may be loaded later."""
        if observation and observation.has_rows and (data := _as_data(observation.readings)):
            self.measured.append(Measurement(self.series(rule), cycle, data))
            self._note(self.measured[-1])
        else:
            self._samples[self.series(rule)][cycle.key] = None

    def accepted(self, rule: Check) -> Mapping[str, Any] | None:
        """The memory of the rule's last run that did not block."""
        with self._store.read() as connection:
            series = self._memory_series(rule)
            found, blocked = load_series(connection, series, before=datetime.max, since=_MEMORY.start, at_least=0)
        return found[0].data["accepted" if blocked else "latest"] if found else None

    def measurement(
        self, rule: Check, observation: Observation, accepted: Mapping[str, Any] | None
    ) -> Measurement | None:
        """What to store of the current cycle."""
        if isinstance(reading := observation.readings.get(()), Reading) and reading.memory is not None:
            data = {"latest": reading.memory, "accepted": accepted or reading.memory}
            return Measurement(self._memory_series(rule), _MEMORY, data)
        if len(observation.readings) > _MOST_GROUPS_KEPT and not rule.needs_history:
            return None
        groups = _as_data(observation.readings) if observation.has_rows else {}
        return Measurement(self.series(rule), self.timeline.current, groups)

    def _memory_series(self, rule: Check) -> str:
        # Each monitor notices a change for itself, so a weak rule cannot accept it for a strong one.
        return digest(self.series(rule), rule.strength.value, "memory")

    def _note(self, measurement: Measurement) -> None:
        entries = measurement.data.get("groups", ())
        samples = {tuple(group): Sample(_number(value), whole) for group, value, whole in entries}
        self._samples[measurement.series][measurement.cycle.key] = samples or None
        self._cycles[measurement.series][measurement.cycle.key] = measurement.cycle


def _number(text: str) -> Fraction | int:
    # Most are counts, and reading a fraction takes many times as long.
    return Fraction(text) if "/" in text else int(text)


def _as_data(readings: Mapping[Group, object]) -> dict[str, Sequence[Any]]:
    groups = [
        [list(group), str(reading.value if isinstance(reading.value, int) else exact(reading.value)), reading.whole]
        for group, reading in readings.items()
        if isinstance(reading, Reading) and reading.value is not None and not isinstance(reading.value, date)
    ]
    return {"groups": groups} if groups else {}
