"""Where whole tables stand now."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from airflow_dq_provider.model.gate_state import PartitionState
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.browsing import (
    Heading,
    Readable,
    load_headings,
    may_read,
    touched_by_others,
    was_checked,
)
from airflow_dq_provider.store.deadlines import Late, late_partitions
from airflow_dq_provider.store.gate_states import held_partitions
from airflow_dq_provider.store.gate_tables import missed_deadlines, watches
from airflow_dq_provider.store.result_tables import reports, tables

# From worst to best. `hidden` is what a DAG that may not be read found, so no pass outweighs it.
STATUSES = (
    "blocked",
    "red",
    "error",
    "late",
    "orange",
    "released",
    "pending",
    "no_baseline",
    "hidden",
    "pass",
    "unchecked",
)
TROUBLED = STATUSES[:5]
_DAY = timedelta(days=1)


class TableStanding(NamedTuple):
    held: list[PartitionState]
    late: list[Late]
    latest: list[Heading]  # each gate's last reports, the latest scheduled first
    has_hidden: bool

    @property
    def checked_at(self) -> datetime | None:
        return max((heading.checked_at for heading in self.latest), default=None)

    @property
    def status(self) -> str:
        """A partition that is held or late outweighs another that passed."""
        statuses = [
            *(state.standing().value for state in self.held),
            *("late" for _ in self.late),
            *(heading.status for heading in self.latest),
            "hidden" if self.has_hidden else "unchecked",
        ]
        return min(statuses, key=STATUSES.index)


def is_readable(state: PartitionState, readable: Readable) -> bool:
    """Whether one of its gates, if it has any, is in a DAG that may be read."""
    return readable is None or not state.gates or any(gate.gate.dag_id in readable for gate in state.gates)


def readable_lateness(connection: sa.Connection, readable: Readable, *conditions: sa.ColumnElement[bool]) -> list[Late]:
    return _only_readable(connection, late_partitions(connection, *conditions), readable)


def load_standings(
    connection: sa.Connection, among: Collection[Table], readable: Readable
) -> dict[Table, TableStanding]:
    ids = {table.id: table for table in among}
    latest, hidden = _latest_reports(connection, ids, readable)
    held = held_partitions(connection, among)
    late = late_partitions(connection, missed_deadlines.c.table_id.in_(list(ids)))
    if readable is not None:
        # What may be read of these outweighs `hidden`.
        hidden.update(state.table.id for state in (*held, *(entry.state for entry in late)))
    found = {table: TableStanding([], [], [], key in hidden) for key, table in ids.items()}
    for heading in latest:
        found[ids[heading.table_id]].latest.append(heading)
    for state in held:
        if is_readable(state, readable):
            found[state.table].held.append(state)
    for entry in _only_readable(connection, late, readable):
        found[entry.state.table].late.append(entry)
    return found


def last_watched(connection: sa.Connection) -> datetime | None:
    """Only the watchdog finds partitions late, so nothing is known of deadlines after this."""
    until: datetime | None = connection.scalar(sa.select(sa.func.max(watches.c.watched_until)))
    return until


def last_words(headings: Sequence[Heading], subject: Callable[[Heading], Hashable]) -> list[Heading]:
    """Drop the reports that a later one by the same checker on the same subject has replaced."""
    in_order = sorted(headings, key=lambda heading: heading.checked_at)
    kept = set({(it.table_id, it.checker, subject(it)): it.id for it in in_order}.values())
    return [heading for heading in headings if heading.id in kept]


def _only_readable(connection: sa.Connection, entries: Iterable[Late], readable: Readable) -> list[Late]:
    """With no gate to say whose a partition is, its table decides."""
    late = [entry for entry in entries if is_readable(entry.state, readable)]
    others = touched_by_others(connection, {entry.state.table.id for entry in late if not entry.state.gates}, readable)
    return [entry for entry in late if entry.state.gates or entry.state.table.id not in others]


def _latest_reports(
    connection: sa.Connection, ids: Collection[str], readable: Readable
) -> tuple[list[Heading], set[str]]:
    """Also returns the tables that a gate which may not be read still checks.

    A gate that was silent for the day up to a table's last check is taken to have gone.
    """
    last_time = (
        sa.select(reports.c.scheduled_at)
        .where(reports.c.table_id == tables.c.id, may_read(readable))
        .order_by(reports.c.scheduled_at.desc())
        .limit(1)
        .scalar_subquery()
    )
    rows = connection.execute(sa.select(tables.c.id, last_time).where(tables.c.id.in_(list(ids))))
    # A check for a day to come does not make the present ones look old.
    now = datetime.now(UTC)
    cutoffs = {table_id: min(time, now) - _DAY for table_id, time in rows if time}
    silent = [] if readable is None else list(set(ids) - cutoffs.keys())
    hidden = set(connection.scalars(sa.select(tables.c.id).where(tables.c.id.in_(silent), was_checked())))
    by_day = defaultdict(list)
    for table_id, cutoff in cutoffs.items():
        by_day[cutoff.date()].append(table_id)

    found: list[Heading] = []
    for group in by_day.values():
        recent = reports.c.table_id.in_(group), reports.c.scheduled_at > min(cutoffs[key] for key in group)
        headings = load_headings(connection, *recent, may_read(readable), by=reports.c.scheduled_at)
        found += _of_last_runs(heading for heading in headings if heading.scheduled_at > cutoffs[heading.table_id])
        if readable is not None:
            last = sa.select(reports.c.table_id, sa.func.max(reports.c.scheduled_at)).group_by(reports.c.table_id)
            of_others = connection.execute(last.where(*recent, ~may_read(readable)))
            hidden.update(table_id for table_id, time in of_others if time > cutoffs[table_id])
    return last_words(found, lambda heading: heading.partition), hidden


def _of_last_runs(newest_first: Iterable[Heading]) -> Iterable[Heading]:
    """One run of a gate may check several partitions."""
    last: dict[object, datetime] = {}
    for heading in newest_first:
        gate = heading.table_id, heading.checker
        if not heading.dag_id or last.setdefault(gate, heading.scheduled_at) == heading.scheduled_at:
            yield heading
