"""Deletes what is old, except where a baseline, an open block, an alert or the audit trail still needs it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from airflow_dq_provider.model.batches import batches
from airflow_dq_provider.model.gate_state import Verdict
from airflow_dq_provider.model.measurement import MEMORY_CYCLE
from airflow_dq_provider.store.alert_tables import alerts
from airflow_dq_provider.store.alerts import forget_before
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.gate_tables import gate_states, missed_deadlines, watches
from airflow_dq_provider.store.lineage_tables import reads, runs
from airflow_dq_provider.store.reports import delete_reports
from airflow_dq_provider.store.result_tables import measurements, reports, tables

# Of a metric that is still measured, however rarely: twice what `expect: dynamic` learns from.
FEWEST_CYCLES_KEPT = 120


@dataclass(frozen=True)
class Cutoffs:
    reports: datetime
    history: datetime


def prune(store: Store, cutoffs: Cutoffs, *, dry_run: bool = False) -> Counter[str]:
    """Return how many of each were deleted. Each table has its own transaction, so that gates do not wait long."""
    deleted: Counter[str] = Counter({"reports": 0, "measurements": 0, "gate states": 0})
    with store.read() as connection:
        table_ids = connection.scalars(sa.select(tables.c.id)).all()
        series = connection.execute(sa.select(*measurements.c["table_id", "series"]).distinct()).all()
    series_by_table: dict[str, list[str]] = {}
    for table_id, name in series:
        series_by_table.setdefault(table_id, []).append(name)
    for table_id in table_ids:
        with store.write() as connection:
            deleted.update(_prune_table(connection, table_id, series_by_table.get(table_id, []), cutoffs))
            if dry_run:
                connection.rollback()
    if not dry_run:
        with store.write() as connection:
            forget_before(connection, cutoffs.reports)
            connection.execute(missed_deadlines.delete().where(missed_deadlines.c.due < cutoffs.history))
            connection.execute(watches.delete().where(watches.c.watched_until < cutoffs.history))
            # The listener forgets a task's old runs when it runs again. These are of tasks that never did.
            connection.execute(runs.delete().where(runs.c.started_at < cutoffs.history))
            connection.execute(reads.delete().where(reads.c.read_at < cutoffs.history))
    return deleted


def _prune_table(connection: sa.Connection, table_id: str, series: Sequence[str], cutoffs: Cutoffs) -> dict[str, int]:
    counts = {"measurements": 0, "gate states": _prune_gate_states(connection, table_id, cutoffs.history)}
    measured: set[str] = set()
    for name in series:
        found = _measurements(connection, name)
        old = set(_old_cycles(found, cutoffs.history))
        for batch in batches(sorted(old)):
            connection.execute(measurements.delete().filter_by(series=name).where(measurements.c.cycle.in_(batch)))
        counts["measurements"] += len(old)
        measured |= {key for row in found if row.cycle not in old for key in (row.cycle, row.report_id)}
    ids = _old_reports(connection, table_id, measured, cutoffs.reports)
    for batch in batches(ids):
        delete_reports(connection, batch)
    return counts | {"reports": len(ids)}


def _measurements(connection: sa.Connection, series: str) -> Sequence[Any]:
    return connection.execute(
        sa.select(*measurements.c["cycle", "cycle_start", "report_id"], reports.c.checked_at)
        .outerjoin(reports, reports.c.id == measurements.c.report_id)
        .where(measurements.c.series == series)
        .order_by(measurements.c.cycle_start.desc())
    ).all()


def _old_cycles(newest_first: Sequence[Any], cutoff: datetime) -> Iterator[str]:
    def is_recent(row: Any) -> bool:
        return bool(row.cycle_start >= cutoff.replace(tzinfo=None) or (row.checked_at and row.checked_at >= cutoff))

    is_live = any(row.cycle == MEMORY_CYCLE or is_recent(row) for row in newest_first)
    return (row.cycle for row in newest_first[FEWEST_CYCLES_KEPT if is_live else 0 :] if not is_recent(row))


def _old_reports(connection: sa.Connection, table_id: str, measured: set[str], cutoff: datetime) -> list[str]:
    """A cycle's reports go together, or the removal of a later pass would bring an earlier block back."""
    found = connection.execute(
        sa.select(*reports.c["id", "cycle", "checked_at", "blocked", "released"])
        .where(reports.c.table_id == table_id)
        .order_by(reports.c.checked_at)
    ).all()
    if not found or found[0].checked_at >= cutoff:
        return []
    is_open = sa.and_(gate_states.c.table_id == table_id, gate_states.c.verdict != Verdict.PASSED.value)
    kept = {found[-1].cycle, *connection.scalars(sa.select(gate_states.c.cycle).where(is_open))}
    unsent = set(connection.scalars(sa.select(alerts.c.report_id).where(alerts.c.sent_at.is_(None))))
    for row in found:
        # Without its block, bad data would become a baseline.
        guards_history = row.blocked and not measured.isdisjoint((row.cycle, row.id))
        if row.checked_at >= cutoff or row.released or row.id in unsent or guards_history:
            kept.add(row.cycle)
    return [row.id for row in found if row.cycle not in kept]


def _prune_gate_states(connection: sa.Connection, table_id: str, cutoff: datetime) -> int:
    """Only partitions that passed every gate. They then count as never checked, which is not clear."""
    is_own = gate_states.c.table_id == table_id
    is_settled = sa.and_(gate_states.c.verdict == Verdict.PASSED.value, gate_states.c.updated_at < cutoff)
    settled = connection.scalars(
        sa.select(gate_states.c.partition_key)
        .where(is_own)
        .group_by(gate_states.c.partition_key)
        .having(sa.func.min(sa.case((is_settled, 1), else_=0)) == 1)
    ).all()
    return sum(
        connection.execute(
            gate_states.delete().where(is_own, is_settled, gate_states.c.partition_key.in_(batch))
        ).rowcount
        for batch in batches(settled)
    )
