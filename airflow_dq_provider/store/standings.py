"""Where whole tables stand now."""

from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta
from typing import NamedTuple

import sqlalchemy as sa

from airflow_dq_provider.model.gate_state import PartitionState, Standing
from airflow_dq_provider.model.result import Status, worst
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.browsing import Heading, Readable, load_headings, may_read, was_checked
from airflow_dq_provider.store.gate_states import held_partitions
from airflow_dq_provider.store.result_tables import reports, tables

# A table's statuses, from worst to best.
STATUSES = ("blocked", "red", "error", "orange", "pending", "no_baseline", "pass", "hidden", "unchecked")
TROUBLED = STATUSES[:4]
_DAY = timedelta(days=1)


class TableStanding(NamedTuple):
    held: list[PartitionState]
    latest: list[Heading]  # each gate's last report, newest first
    has_hidden: bool = False  # it has no report that may be read, but has others

    @property
    def status(self) -> str:
        """A partition that is held outweighs a later one that passed."""
        standings = {state.standing() for state in self.held}
        if Standing.BLOCKED in standings:
            return Standing.BLOCKED.value
        checked = worst(Status(heading.status) for heading in self.latest) if self.latest else None
        if standings and checked in {None, Status.PASS, Status.NO_BASELINE}:
            return Standing.PENDING.value
        return checked.value if checked else "hidden" if self.has_hidden else Standing.UNCHECKED.value


def is_readable(state: PartitionState, readable: Readable) -> bool:
    """Whether one of its gates, if it has any, is in a DAG that may be read."""
    return readable is None or not state.gates or any(gate.gate.dag_id in readable for gate in state.gates)


def load_standings(
    connection: sa.Connection, among: Collection[Table], readable: Readable
) -> dict[Table, TableStanding]:
    held = defaultdict(list)
    for state in held_partitions(connection, among):
        if is_readable(state, readable):
            held[state.table].append(state)
    ids = {table.id: table for table in among}
    latest = _latest_reports(connection, ids, readable)
    silent = [] if readable is None else list(ids.keys() - latest.keys())
    hidden = set(connection.scalars(sa.select(tables.c.id).where(tables.c.id.in_(silent), was_checked())))
    return {table: TableStanding(held[table], latest.get(key, []), key in hidden) for key, table in ids.items()}


def _latest_reports(connection: sa.Connection, ids: Collection[str], readable: Readable) -> dict[str, list[Heading]]:
    """A gate that was silent for the day up to a table's last check is taken to have gone."""
    last_time = (
        sa.select(reports.c.scheduled_at)
        .where(reports.c.table_id == tables.c.id, may_read(readable))
        .order_by(reports.c.scheduled_at.desc())
        .limit(1)
        .scalar_subquery()
    )
    rows = connection.execute(sa.select(tables.c.id, last_time).where(tables.c.id.in_(list(ids))))
    cutoffs = {table_id: time - _DAY for table_id, time in rows if time}
    by_day = defaultdict(list)
    for table_id, cutoff in cutoffs.items():
        by_day[cutoff.date()].append(table_id)

    found: dict[str, dict[object, Heading]] = defaultdict(dict)
    for group in by_day.values():
        recent = reports.c.table_id.in_(group), reports.c.scheduled_at > min(cutoffs[key] for key in group)
        for heading in load_headings(connection, *recent, may_read(readable), by=reports.c.scheduled_at):
            if heading.scheduled_at > cutoffs[heading.table_id]:
                # Checks outside any gate share no name, so each partition that they cover speaks for itself.
                found[heading.table_id].setdefault(heading.gate or heading.partition, heading)
    return {table_id: list(headings.values()) for table_id, headings in found.items()}
