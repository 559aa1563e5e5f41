"""What monitors and their reports show of tables."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, time, timedelta
from typing import Any

import sqlalchemy as sa

from airflow_dq_provider.health.facts import CheckedRows
from airflow_dq_provider.health.timeliness import Due, due_between, load_cycles
from airflow_dq_provider.model.result import Result
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.model.values import display_duration
from airflow_dq_provider.rules.health_settings import Windows
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.store import health_evidence
from airflow_dq_provider.store.browsing import Heading
from airflow_dq_provider.store.standings import last_words

# A monthly gate is still there. One that has been silent for longer is taken to be gone.
GATE_MEMORY = timedelta(days=35)
Results = Mapping[str, list[Result]]  # by report


class CheckEvidence:
    def __init__(self, connection: sa.Connection, at: datetime, windows: Windows) -> None:
        self._connection, self._at, self._windows = connection, at, windows
        self._periods = health_evidence.report_periods(connection, at)
        self._since = at - max(GATE_MEMORY, timedelta(days=max(windows.produces_data_days, windows.timeliness_days)))

    def of(self, monitors: Mapping[Table, Sequence[Monitor]]) -> dict[Table, dict[str, Any]]:
        """From the monitors of each table, return its part of its `Facts`."""
        ids = [table.id for table in monitors]
        headings = health_evidence.headings_by_table(self._connection, ids, (self._since, self._at))
        latest = {
            key: last_words(_latest_cycle(its_headings), lambda heading: heading.partition)
            for key, its_headings in headings.items()
        }
        results = health_evidence.load_results(self._connection, [one.id for cycle in latest.values() for one in cycle])
        cycles = load_cycles(
            self._connection, {table: self._due(table, its) for table, its in monitors.items()}, headings
        )
        return {
            table: self._of_table(its_monitors, headings.get(key, []), latest.get(key, []), results)
            | {"cycles": cycles.get(table, [])}
            for key, (table, its_monitors) in zip(ids, monitors.items(), strict=True)
        }

    def _of_table(
        self, monitors: Sequence[Monitor], headings: list[Heading], cycle: list[Heading], results: Results
    ) -> dict[str, Any]:
        # The files say what is enabled now. Only rules from elsewhere are known by their results.
        elsewhere = _worst_results((heading for heading in cycle if heading.dag_id or not monitors), results)
        is_on_columns = {result.rule: bool(result.columns) for result in elsewhere} | {
            str(rule.name): bool(rule.checked_columns()) for monitor in monitors for rule in monitor.enabled_rules
        }
        checked_rows = _checked_rows(cycle, results)
        if checked_rows and not any(rows for _, rows in checked_rows):
            earlier = health_evidence.load_results(self._connection, [heading.id for heading in headings])
            checked_rows = _checked_rows(headings, earlier)
        return {
            "table_rules": len(is_on_columns) - sum(is_on_columns.values()),
            "column_rules": sum(is_on_columns.values()),
            "results": [result for result in _worst_results(cycle, results) if result.rule in is_on_columns],
            "checked_for": max((heading.scheduled_at for heading in cycle), default=None),
            "checking_dags": {heading.dag_id for heading in headings if heading.dag_id},
            "checked_rows": checked_rows,
            "ready_by": next((_spelled(it.ready_by) for it in monitors if it.ready_by is not None), None),
        }

    def _due(self, table: Table, monitors: Sequence[Monitor]) -> list[Due]:
        timed = [monitor for monitor in monitors if monitor.ready_by is not None]
        if not timed or table.id not in self._periods:
            return []
        # Cycles that were due before its first check say nothing of the table.
        after = max(self._at - timedelta(days=self._windows.timeliness_days), self._periods[table.id][0])
        return [due for monitor in timed for due in due_between(monitor, after, self._at)]


def _checked_rows(headings: Iterable[Heading], results: Results) -> list[CheckedRows]:
    """Only a partition that holds a date shows what one cycle produced."""
    by_cycle = {}
    for heading in headings:
        counts = [result.rows for result in results.get(heading.id, ()) if result.rows is not None]
        if counts and heading.cycle == heading.partition:
            by_cycle[heading.cycle] = CheckedRows(heading.scheduled_at, max(counts))
    return list(by_cycle.values())


def _latest_cycle(headings: Sequence[Heading]) -> list[Heading]:
    """The reports of the latest cycle, and each other checker's last if that is less than a day older."""
    in_order = sorted(headings, key=lambda heading: heading.scheduled_at)
    last = in_order[-1]
    newest = {it.checker: it.scheduled_at for it in in_order if last.scheduled_at - it.scheduled_at < timedelta(days=1)}
    return [it for it in headings if it.cycle == last.cycle or it.scheduled_at == newest.get(it.checker)]


def _worst_results(headings: Iterable[Heading], results: Results) -> list[Result]:
    """One for each rule, whichever gates and partitions it ran in. Rules of one name may differ in their conditions."""
    found = (result for heading in headings for result in results.get(heading.id, ()))
    in_order = sorted(found, key=lambda result: result.status.severity)
    return list({(it.rule, it.columns, *it.conditions.items()): it for it in in_order}.values())


def _spelled(ready_by: time | timedelta) -> str:
    return f"{ready_by:%H:%M}" if isinstance(ready_by, time) else f"+{display_duration(int(ready_by.total_seconds()))}"
