"""Measures earlier partitions that history lacks."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from airflow_dq_provider.checks.check import Check
from airflow_dq_provider.checks.grouped_rows import TooManyGroupsError
from airflow_dq_provider.checks.history import History
from airflow_dq_provider.checks.kinds.counts import RowCount
from airflow_dq_provider.checks.measure import Observation, Request, found_no_rows, observe_each, plan_requests
from airflow_dq_provider.checks.plan import execute
from airflow_dq_provider.checks.scope import Scope
from airflow_dq_provider.checks.tables import Tables
from airflow_dq_provider.model.batches import batches
from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.measurement import Cycle
from airflow_dq_provider.rules.dates import has_dates
from airflow_dq_provider.warehouses.partitions import NoPartitionError

_MOST_PARTITIONS_IN_A_QUERY = 100
# Past this many queries of one cycle each, it pays to ask first which cycles have rows.
_MOST_BLIND_QUERIES = 3

Gaps = Sequence[tuple[Request, Sequence[Cycle]]]


@dataclass
class EarlierPartitions:
    history: History
    tables: Tables

    def __post_init__(self) -> None:
        self.errors: dict[int, CheckError] = {}  # by the rule's id
        self._scopes: dict[tuple[Cycle, ...], Scope] = {}

    def measure(self, gaps: Gaps) -> None:
        """Fill each current request's gaps in history."""
        together = [(request, cycles) for request, cycles in gaps if self._shares_a_query(request.rule)]
        apart = [(request, cycles) for request, cycles in gaps if not self._shares_a_query(request.rule)]
        # Plain aggregates cost little more for sharing a scan of each other's cycles.
        scanned = _union([(request, cycles) for request, cycles in together if request.is_one_scan])
        work = [
            (request.rule, batch)
            for request, cycles in together
            for batch in batches(scanned if request.is_one_scan else cycles, _MOST_PARTITIONS_IN_A_QUERY)
        ]
        empty = self._empty_cycles(_union([(request, cycles) for request, cycles in apart if request.rule.needs_rows]))
        for request, cycles in apart:
            for cycle in cycles:
                if cycle in empty:
                    self.history.add(request.rule, cycle, None)
                else:
                    work.append((request.rule, (cycle,)))
        for (rule, batch), observations in zip(work, self._observe(work), strict=True):
            for cycle, observation in zip(batch, observations, strict=True):
                if not self.history.has(rule, cycle):
                    self.history.add(rule, cycle, observation)

    def _shares_a_query(self, rule: Check) -> bool:
        timeline = self.history.timeline
        overlaps = timeline.partition.has_range
        return rule.measures_cycles_together() and not overlaps and not has_dates(timeline.monitor.where or "")

    def _empty_cycles(self, cycles: Sequence[Cycle]) -> set[Cycle]:
        count = RowCount(check="row_count")
        if len(cycles) <= _MOST_BLIND_QUERIES or not self._shares_a_query(count):
            return set()
        work = [(count, batch) for batch in batches(cycles, _MOST_PARTITIONS_IN_A_QUERY)]
        found = [one for batch in self._observe(work) for one in batch]
        return {
            cycle for cycle, observation in zip(cycles, found, strict=True) if observation and not observation.has_rows
        }

    def _observe(self, work: Sequence[tuple[Check, tuple[Cycle, ...]]]) -> list[Sequence[Observation | None]]:
        requests = [Request.of(rule, self._scope(batch)) for rule, batch in work]
        outcomes = execute(plan_requests(requests), self.tables.warehouses)
        found: list[Sequence[Observation | None]] = []
        for request, (rule, batch) in zip(requests, work, strict=True):
            try:
                found.append(observe_each(request, outcomes, [self._time(cycle) for cycle in batch]))
            except CheckError as error:
                if isinstance(error, TooManyGroupsError) and (half := len(batch) // 2):
                    # The limit is for one cycle's groups.
                    first, second = self._observe([(rule, batch[:half])])[0], batch[half:]
                    rest = [None] * len(second) if id(rule) in self.errors else self._observe([(rule, second)])[0]
                    found.append([*first, *rest])
                    continue
                # A partition that is not there is no baseline, even if the rule's query then divides by zero.
                if not (isinstance(error, NoPartitionError) or found_no_rows(request, outcomes)):
                    self.errors[id(rule)] = error
                found.append([None] * len(batch))
        return found

    def _time(self, cycle: Cycle) -> datetime:
        return self.history.timeline.scheduled_time(cycle) or self.history.timeline.at

    def _scope(self, cycles: tuple[Cycle, ...]) -> Scope:
        if cycles not in self._scopes:
            timeline = self.history.timeline
            at = self._time(cycles[0])
            partitions = [cycle.partition for cycle in cycles]
            self._scopes[cycles] = Scope.open(
                self.tables, timeline.monitor.table, at, partitions, timeline.monitor.where
            )
        return self._scopes[cycles]


def _union(gaps: Gaps) -> list[Cycle]:
    return list(dict.fromkeys(cycle for _, cycles in gaps for cycle in cycles))
