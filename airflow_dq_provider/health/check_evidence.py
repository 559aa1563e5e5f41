"""What monitors and their reports show of tables."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, time, timedelta
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from airflow_dq_provider.health.facts import CheckedRows, Delivery
from airflow_dq_provider.model.result import Result
from airflow_dq_provider.model.values import display_duration
from airflow_dq_provider.rules.deadlines import Deadline, deadlines_between
from airflow_dq_provider.rules.health_settings import Windows
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.store import health_evidence
from airflow_dq_provider.store.health_evidence import ReportHead

# A monthly gate is still there. One that has been silent for longer is taken to be gone.
GATE_MEMORY = timedelta(days=35)
# Enough to find the cycle before any other, even a yearly one.
_LONGEST_CYCLE = timedelta(days=367)
_SCHEDULED = attrgetter("scheduled_at")


class CheckEvidence:
    def __init__(self, connection: sa.Connection, at: datetime, windows: Windows) -> None:
        self._connection, self._at, self._windows = connection, at, windows
        self._periods = health_evidence.report_periods(connection, at)
        self._since = at - max(GATE_MEMORY, timedelta(days=max(windows.produces_data_days, windows.timeliness_days)))
        self._releases = health_evidence.release_times(connection, self._since)

    def of(self, monitors: Mapping[str, Sequence[Monitor]]) -> dict[str, dict[str, Any]]:
        """From the monitors of each table, by its id, return its part of its `Facts`."""
        heads = health_evidence.load_report_heads(self._connection, monitors, (self._since, self._at))
        latest = {key: _latest_cycle(its_heads) for key, its_heads in heads.items()}
        results = health_evidence.load_results(self._connection, [head.id for it in latest.values() for head in it])
        found: dict[str, dict[str, Any]] = {}
        for key, its_monitors in monitors.items():
            cycle = latest.get(key, [])
            # The files say what is enabled now. Only rules from elsewhere are known by their results.
            elsewhere = _last_results((head for head in cycle if head.dag_id or not its_monitors), results)
            is_on_columns = {result.rule: bool(result.columns) for result in elsewhere} | {
                rule.name or "": bool(rule.checked_columns())
                for monitor in its_monitors
                for rule in monitor.enabled_rules
            }
            found[key] = {
                "table_rules": len(is_on_columns) - sum(is_on_columns.values()),
                "column_rules": sum(is_on_columns.values()),
                "results": [result for result in _last_results(cycle, results) if result.rule in is_on_columns],
                "checked_rows": self._checked_rows(cycle, results),
                "ready_by": next((_spelled(it.ready_by) for it in its_monitors if it.ready_by is not None), None),
                "deliveries": [one for it in its_monitors for one in self._deliveries(it, key, heads.get(key, []))],
            }
            if found[key]["checked_rows"] and not any(rows for _, rows in found[key]["checked_rows"]):
                earlier = health_evidence.load_results(self._connection, [head.id for head in heads[key]])
                found[key]["checked_rows"] = self._checked_rows(heads[key], earlier)
        return found

    def _checked_rows(self, heads: Iterable[ReportHead], results: Mapping[str, list[Result]]) -> list[CheckedRows]:
        """Only a partition that holds a date shows what one cycle produced."""
        by_cycle = {}
        for head in heads:
            counts = [result.rows for result in results.get(head.id, ()) if result.rows is not None]
            if counts and head.cycle == head.partition_key:
                by_cycle[head.cycle] = CheckedRows(head.scheduled_at, max(counts))
        return list(by_cycle.values())

    def _deliveries(self, monitor: Monitor, key: str, heads: Sequence[ReportHead]) -> list[Delivery]:
        if monitor.ready_by is None or key not in self._periods:
            return []
        # Cycles that were due before its first check say nothing of the table.
        after = max(self._at - timedelta(days=self._windows.timeliness_days), self._periods[key][0])
        deadlines = deadlines_between(monitor, after - _LONGEST_CYCLE, self._at)
        by_partition = defaultdict(list)
        for head in sorted(heads, key=_SCHEDULED):
            by_partition[head.partition_key].append(head)
        deliveries, deadline = [], next(deadlines, None)
        while deadline and deadline.due > after and (previous := next(deadlines, None)):
            length = deadline.scheduled_at - previous.scheduled_at or timedelta(hours=1)  # as the clocks go back
            own = by_partition[deadline.partition.key]
            if deadline.since:  # a check that comes more than a cycle late wins nothing
                ends = (bisect_left(own, at, key=_SCHEDULED) for at in (deadline.since, deadline.due + length))
                own = own[slice(*ends)]
            deliveries.append(Delivery(deadline.due, length, self._ready_at(key, deadline, own)))
            deadline = previous
        return deliveries

    def _ready_at(self, key: str, deadline: Deadline, heads: Iterable[ReportHead]) -> datetime | None:
        """When the last of the partition's gates first passed it, or a person released it."""
        partition, since = deadline.partition.key, deadline.since
        passes: dict[tuple[str | None, str | None], datetime | None] = {}
        for head in sorted(heads, key=lambda head: head.checked_at):
            gate = head.dag_id, head.task_id
            passes[gate] = passes.get(gate) or (None if head.blocked else head.checked_at)
        if len(passes) > 1:
            passes.pop((None, None), None)  # a check by hand neither holds nor frees what gates watch
        times = [at for at in self._releases.get((key, partition), ()) if since is None or at >= since]
        if passes and all(passes.values()):
            times.append(max(filter(None, passes.values())))
        return min(times, default=None)


def _latest_cycle(heads: Sequence[ReportHead]) -> list[ReportHead]:
    """The reports of the latest cycle, and each other gate's last if that is less than a day older."""
    last = max(heads, key=lambda head: head.scheduled_at)
    recent = [head for head in heads if last.scheduled_at - head.scheduled_at < timedelta(days=1)]
    newest = {(head.dag_id, head.task_id): head.scheduled_at for head in sorted(recent, key=lambda it: it.scheduled_at)}
    return [
        head
        for head in heads
        if head.cycle == last.cycle or head.scheduled_at == newest.get((head.dag_id, head.task_id))
    ]


def _last_results(heads: Iterable[ReportHead], results: Mapping[str, list[Result]]) -> list[Result]:
    """A rule that was run again counts as it last went."""
    in_order = sorted(heads, key=lambda head: (head.scheduled_at, head.checked_at))
    return list({(head.partition_key, it.rule): it for head in in_order for it in results.get(head.id, ())}.values())


def _spelled(ready_by: time | timedelta) -> str:
    return f"{ready_by:%H:%M}" if isinstance(ready_by, time) else f"+{display_duration(int(ready_by.total_seconds()))}"
