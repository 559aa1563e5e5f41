"""What a scope without rows means. "No bad rows" among none is not a pass."""

import re
from bisect import bisect_left
from fractions import Fraction
from functools import cached_property

from airflow_dq_provider.checks.check import Check, NoRowsError, Reading
from airflow_dq_provider.checks.existing import existing_partitions
from airflow_dq_provider.checks.judging import Verdict
from airflow_dq_provider.checks.kinds.counts import RowCount
from airflow_dq_provider.checks.measure import Observation
from airflow_dq_provider.checks.tables import Tables
from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.result import Status
from airflow_dq_provider.rules.dates import left_unfilled
from airflow_dq_provider.rules.monitor import Monitor

_NEAREST = 3


class EmptyScope:
    def __init__(self, monitor: Monitor, partition: Partition, tables: Tables) -> None:
        self._monitor, self._partition, self._tables = monitor, partition, tables

    def verdict(self, rule: Check, observation: Observation) -> Verdict | None:
        """None where the readings are to be judged as usual."""
        if typo := self._typo_behind_zero(rule, observation):
            return Verdict(Status.ERROR, f"nothing was found, and {typo} is not a date expression", Reading(None, 0))
        may_be_empty = (rule.on_empty or self._monitor.on_empty) == "pass"
        reading = observation.readings.get(())
        if may_be_empty and isinstance(reading, NoRowsError) and (rule.reads_rows or not observation.has_rows):
            cause = reading if observation.has_rows else f"{self._subject} has no rows"
            return Verdict(Status.PASS, f"{cause}, which on_empty allows", Reading(None, 0))
        if observation.has_rows or any(isinstance(r, Reading) and r.other_rows for r in observation.readings.values()):
            return None
        if may_be_empty:
            # A query of the user's own may have found something all the same.
            allowed = Verdict(Status.PASS, f"{self._subject} has no rows, which on_empty allows", Reading(0, 0))
            return allowed if rule.reads_rows else None
        if not isinstance(rule, RowCount):
            return Verdict(Status.ERROR, f"nothing to check: {self.explanation}", Reading(None, 0))
        expect = rule.conditions.get("expect")
        if expect and expect.holds(lambda term: Fraction() if term.subject == "value" else None):
            return None
        return Verdict(Status.RED, self.explanation, Reading(0, 0))

    def _typo_behind_zero(self, rule: Check, observation: Observation) -> str | None:
        """A mistyped date or an unknown variable stays in the SQL as typed, where it matches no row."""
        readings = [reading for reading in observation.readings.values() if isinstance(reading, Reading)]
        texts = [
            *([] if any(reading.rows for reading in readings) else [self._monitor.where, rule.where]),
            *([] if any(reading.value for reading in readings) else [rule.deciding_sql()]),
        ]
        return next((typo for text in texts if text and rule.needs_rows for typo in left_unfilled(text)), None)

    @cached_property
    def explanation(self) -> str:
        return f"{self._subject} has no rows{self.hint}"

    @cached_property
    def hint(self) -> str:
        try:
            names = [level.column for level in self._partition.levels]
            existing = existing_partitions(*self._tables.find(self._monitor.table), names) if names else []
        except CheckError:
            return ""
        if not existing:
            return ", nor has any other" if self._partition and not self._monitor.where else ""
        existing.sort(key=_order)
        start = max(0, min(bisect_left(existing, _order(self._partition), key=_order) - 2, len(existing) - _NEAREST))
        return f" (the nearest partitions are {', '.join(map(str, existing[start : start + _NEAREST]))})"

    @property
    def _subject(self) -> str:
        subject = f"partition {self._partition}" if self._partition else "the table"
        return f"{subject}, where {self._monitor.where}," if self._monitor.where else subject


def _order(partition: Partition) -> list[str]:
    # Without punctuation, so that 20260102 falls beside 2026-01-02.
    return [re.sub(r"\W", "", level.value) for level in partition.levels]
