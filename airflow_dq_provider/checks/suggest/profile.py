"""Measures candidate rules on recent partitions, with the checks themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from airflow_dq_provider.checks.check import Check, Reading
from airflow_dq_provider.checks.cycles import Timeline
from airflow_dq_provider.checks.kinds import KINDS
from airflow_dq_provider.checks.measure import Request, observe_each, plan_requests
from airflow_dq_provider.checks.plan import execute
from airflow_dq_provider.checks.scope import Scope
from airflow_dq_provider.checks.tables import Tables
from airflow_dq_provider.model.errors import CheckError, WarehouseUnavailableError
from airflow_dq_provider.model.measurement import Group
from airflow_dq_provider.model.partition import Partition

Candidate = Mapping[str, Any]
# Each partition's readings by group. None where the rule could not be checked.
Findings = list[Mapping[Group, Reading | CheckError]] | None


@dataclass(frozen=True)
class Profiler:
    timeline: Timeline
    tables: Tables

    def recent_partitions(self, count: int) -> list[tuple[Partition, int]]:
        """Those of the last `count` that have rows, newest first, with their rows."""
        cycles = [self.timeline.current, *self.timeline.latest(count - 1, [])]
        partitions = [cycle.partition for cycle in cycles][: 1 if self.timeline.partition.has_range else None]
        (findings,) = self.measure([{"check": "row_count"}], partitions, must_work=True)
        counts = (cast("Reading", readings[()]).rows or 0 for readings in findings or ())
        return [(partition, rows) for partition, rows in zip(partitions, counts, strict=True) if rows]

    def measure(
        self, candidates: Sequence[Candidate], partitions: Sequence[Partition], *, must_work: bool = False
    ) -> list[Findings]:
        scope = Scope.open(self.tables, self.timeline.monitor.table, self.timeline.at, partitions, None)
        rules = [
            KINDS[candidate["check"]].model_validate({"expect": "value = 0", **candidate}) for candidate in candidates
        ]
        requests = [Request.of(cast("Check", rule), scope) for rule in rules]
        outcomes = execute(plan_requests(requests), self.tables.warehouses)
        found: list[Findings] = []
        for request in requests:
            try:
                observations = observe_each(request, outcomes, [scope.at] * len(partitions))
                found.append([observation.readings for observation in observations])
            except CheckError as error:
                if must_work or isinstance(error, WarehouseUnavailableError):
                    raise
                found.append(None)
        return found

    def readings(self, candidates: Sequence[Candidate], partitions: Sequence[Partition]) -> list[list[Reading]]:
        """For candidates without groups. One that fails anywhere has no readings."""
        each = [[readings[()] for readings in findings or ()] for findings in self.measure(candidates, partitions)]
        return [
            cast("list[Reading]", found) if all(isinstance(one, Reading) for one in found) else [] for found in each
        ]

    def clean(self, candidates: Sequence[Candidate], partitions: Sequence[Partition]) -> list[Candidate]:
        """Those that find no bad row. The latest partition alone rules most of them out."""
        for some in (partitions[:1], partitions[1:]):
            if some and candidates:
                found = zip(candidates, self.readings(candidates, some), strict=True)
                candidates = [it for it, readings in found if readings and not any(one.value for one in readings)]
        return list(candidates)
