"""Notices partitions that are not clear by their deadline, and those that have become clear since."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice

import sqlalchemy as sa

from airflow_dq_provider.alerts.notices import Notice, late_notice, ready_notice
from airflow_dq_provider.alerts.notifier import Notifier
from airflow_dq_provider.alerts.outbox import enqueue_notice
from airflow_dq_provider.model.gate_state import PartitionState, Verdict
from airflow_dq_provider.model.table import Table, digest
from airflow_dq_provider.rules.deadlines import Deadline, deadlines_between
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.store import deadlines as stored
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.gate_states import load_states
from airflow_dq_provider.store.gate_tables import missed_deadlines

# A monitor that is new to the watchdog answers for its latest deadline, if that is this recent.
_FIRST_LOOK_BACK = timedelta(days=1)
_MOST_CAUGHT_UP = 500


def watch_table(
    store: Store, notifier: Notifier, table: Table, monitors: Sequence[Monitor], now: datetime
) -> list[PartitionState]:
    """Queue the notices of one table's monitors, and return the partitions that have just been found late."""
    _recover_all(store, table, monitors)
    late = [state for monitor in monitors for state in _watch(store, notifier, table, monitor, now)]
    if late:  # some may have become clear between their deadline and now
        _recover_all(store, table, monitors)
    return late


def _recover_all(store: Store, table: Table, monitors: Sequence[Monitor]) -> None:
    with store.write() as connection:
        for entry in stored.missed(connection, missed_deadlines.c.table_id == table.id):
            if entry.state.is_clear(entry.since):
                _recover(connection, entry, monitors)


def _recover(connection: sa.Connection, entry: stored.Late, monitors: Sequence[Monitor]) -> None:
    table, partition = entry.state.table, entry.state.partition
    stored.forget_late(connection, table, partition)
    columns = {level.column for level in partition.levels}
    told = [asker for monitor in monitors if set(monitor.partition.columns) == columns for asker in monitor.notify]
    notice = ready_notice(key=_key(entry.state, entry.due), table=str(table), partition=str(partition))
    enqueue_notice(connection, notice, told)


def _watch(store: Store, notifier: Notifier, table: Table, monitor: Monitor, now: datetime) -> list[PartitionState]:
    """Each deadline is judged once, so a partition that is rewritten after it was clear is not late."""
    terms = (monitor.partition.text, monitor.ready_by, monitor.cycle, monitor.schedule, monitor.timezone)
    people = (f"{asker.channel} {asker.conn_id} {asker.to}" for asker in monitor.notify)
    watch_id = digest(table.id, *map(str, terms), *people)
    with store.read() as connection:
        last_look = stored.watched_until(connection, watch_id)
        passed = deadlines_between(monitor, last_look or now - _FIRST_LOOK_BACK, now)
        deadlines = list(islice(passed, _MOST_CAUGHT_UP if last_look else 1))[::-1]
        states = load_states(connection, table, [deadline.partition for deadline in deadlines])
        judged = [(due, _when_due(connection, due, state)) for due, state in zip(deadlines, states, strict=True)]
    late = [(deadline, state) for deadline, state in judged if not state.is_clear(deadline.since)]
    notices = [_notice(store, notifier, deadline, state) for deadline, state in late]
    with store.write() as connection:
        for (deadline, state), notice in zip(late, notices, strict=True):
            stored.mark_late(connection, table, state.partition, due=deadline.due, since=deadline.since)
            enqueue_notice(connection, notice, monitor.notify)
        stored.save_watch(connection, watch_id, now)
    return [state for _, state in late]


def _when_due(connection: sa.Connection, deadline: Deadline, state: PartitionState) -> PartitionState:
    """Reports do not tell since when a gate has been pending, so one that still holds is taken to have held then."""
    if any(held.scheduled_at <= deadline.due for held in state.holding):
        return state
    return stored.load_state_at(connection, state, deadline.due)


def _notice(store: Store, notifier: Notifier, deadline: Deadline, state: PartitionState) -> Notice:
    context = notifier.context(store, state.table)
    return late_notice(
        key=_key(state, deadline.due),
        table=str(state.table),
        partition=str(state.partition),
        due=deadline.due,
        blocked_gates=[str(held.gate) for held in state.holding if held.verdict is Verdict.BLOCKED],
        awaited_gates=[str(held.gate) for held in state.holding if held.verdict is Verdict.PENDING],
        context=replace(context, link=notifier.link(f"tables/{state.table.id}")),
    )


def _key(state: PartitionState, due: datetime) -> str:
    return digest(state.table.id, state.partition.key, str(due.timestamp()))
