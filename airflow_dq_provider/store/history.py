"""The history of metrics, and which of its cycles are fit to be a baseline."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from airflow_dq_provider.model.measurement import Cycle, Measurement
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.database import upsert
from airflow_dq_provider.store.gate_states import load_states
from airflow_dq_provider.store.result_tables import measurements, reports, results


def save_measurements(
    connection: sa.Connection, table: Table, found: Iterable[Measurement], report_id: str | None
) -> None:
    """A report's measurements replace their cycle's. Those taken only for a baseline replace nothing."""
    rows = {
        (measurement.series, measurement.cycle.key): {
            "series": measurement.series,
            "cycle": measurement.cycle.key,
            "table_id": table.id,
            "partition_key": measurement.cycle.partition.key,
            "cycle_start": measurement.cycle.start,
            "data": json.dumps(measurement.data),
            "report_id": report_id,
        }
        for measurement in found
    }
    upsert(connection, measurements, list(rows.values()), replace=report_id is not None)


def load_series(
    connection: sa.Connection, series: str, *, before: datetime, since: datetime, at_least: int
) -> tuple[list[Measurement], set[str]]:
    """Return the cycles from `since`, or the latest `at_least` if those are more, newest first.

    Also returns the keys of those whose measuring report blocked and was not released.
    """
    earlier = (
        sa.select(measurements, reports.c.blocked, reports.c.released)
        .outerjoin(reports, reports.c.id == measurements.c.report_id)
        .where(measurements.c.series == series, measurements.c.cycle_start < before)
        .order_by(measurements.c.cycle_start.desc())
    )
    rows = connection.execute(earlier.where(measurements.c.cycle_start >= since)).all()
    if len(rows) < at_least:
        rows = connection.execute(earlier.limit(at_least)).all()
    found = [
        Measurement(series, Cycle(row.cycle, Partition.parse(row.partition_key), row.cycle_start), json.loads(row.data))
        for row in rows
    ]
    return found, {row.cycle for row in rows if row.blocked and not row.released}


def held_cycles(connection: sa.Connection, table: Table, cycles: Collection[Cycle]) -> set[str]:
    """Return the keys of the cycles whose data is not known to be good: blocked and not released, or pending."""
    keys = {cycle.key for cycle in cycles}
    states = load_states(connection, table, list({cycle.partition.key: cycle.partition for cycle in cycles}.values()))
    held = {gate.cycle for state in states for gate in state.holding} & keys
    # Gate state knows of renamed gates too, but keeps only a partition's latest cycle. Reports speak for the rest.
    has_state = {(gate.cycle, gate.gate.dag_id) for state in states for gate in state.gates}
    rows = connection.execute(
        sa.select(*reports.c["id", "cycle", "dag_id", "task_id", "map_index", "monitor_id", "blocked", "released"])
        .where(reports.c.table_id == table.id, reports.c.cycle.in_(keys))
        .order_by(reports.c.checked_at)
    ).all()
    # Each gate's last word counts. A check from outside a gate counts only if no gate's report has followed it.
    last_word: dict[tuple[object, ...], bool] = {}
    checks: dict[str, list[sa.Row[Any]]] = defaultdict(list)
    for row in rows:
        if row.dag_id is None:
            checks[row.cycle].append(row)
            continue
        checks.pop(row.cycle, None)
        if (row.cycle, row.dag_id) not in has_state:
            last_word[row.cycle, row.dag_id, row.task_id, row.map_index] = row.blocked and not row.released
    held |= {cycle for cycle, its_checks in checks.items() if _still_block(connection, its_checks)}
    return held | {str(cycle) for (cycle, *_), holds in last_word.items() if holds}


def _still_block(connection: sa.Connection, checks: Sequence[sa.Row[Any]]) -> bool:
    """Each monitor's last word on each of its rules counts, so that none lifts another's block. Oldest first."""
    blocking = [check.blocked and not check.released for check in checks]
    if blocking[-1] or not any(blocking):
        return bool(blocking[-1])
    last_word: dict[tuple[str, str], bool] = {}
    for check, blocks in list(zip(checks, blocking, strict=True))[blocking.index(True) :]:
        found = connection.execute(sa.select(results.c.rule, results.c.body).where(results.c.report_id == check.id))
        last_word |= {(check.monitor_id, rule): blocks and json.loads(body)["blocks"] for rule, body in found}
    return any(last_word.values())
