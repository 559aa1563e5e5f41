"""Releasing a partition, and ending a release. Each function needs a write transaction."""

import json
import uuid
from collections import defaultdict
from collections.abc import Collection
from dataclasses import astuple, replace
from datetime import UTC, datetime

import sqlalchemy as sa

from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.gate_state import PartitionState, Release, Verdict
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.report import Report
from airflow_dq_provider.model.result import Result, Status
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.columns import NAME_LENGTH
from airflow_dq_provider.store.gate_states import lock_state
from airflow_dq_provider.store.gate_tables import releases
from airflow_dq_provider.store.result_tables import reports, results
from airflow_dq_provider.store.tables import require_storable

MAX_REASON_LENGTH = 2000


def release_partition(
    connection: sa.Connection, table: Table, partition: Partition, *, by: str, reason: str
) -> PartitionState:
    """Accept the present failures and missing gates, and return the new state. Raises UsageError."""
    reason = reason.strip()
    if not 0 < len(reason) <= MAX_REASON_LENGTH:
        raise UsageError(f"a release needs a reason, of at most {MAX_REASON_LENGTH:,} characters")
    require_storable(table, partition)
    state = lock_state(connection, table, partition)
    blocked = _blocked_reports(connection, state)
    # Where the partition holds no date, a pass may be an old one, and today's gate the one that is missing.
    is_dated = any(gate.cycle == partition.key for gate in state.gates) and bool(partition)
    if is_dated and state.release is None and state.is_clear() and not blocked:
        raise UsageError(f"{state} is clear: there is nothing to release")

    now = datetime.now(UTC)
    if state.release:
        end_release(connection, state.release, "replaced by a later release", by=by)
    release = Release(
        id=uuid.uuid4().hex,
        table=table,
        partition=partition,
        released_by=by[:NAME_LENGTH],
        released_at=now,
        reason=reason,
        scheduled_at=max([*(gate.scheduled_at for gate in state.holding), *blocked.values()], default=now),
        accepted={gate.gate: gate.rules for gate in state.gates if gate.verdict is not Verdict.PASSED},
        report_ids=(*(state.release.report_ids if state.release else ()), *blocked),
    )
    row = {
        "id": release.id,
        "table_id": table.id,
        "partition_key": partition.key,
        "released_by": release.released_by,
        "released_at": now,
        "reason": reason,
        "scheduled_at": release.scheduled_at,
        "accepted": json.dumps([[astuple(gate), rules] for gate, rules in release.accepted.items()]),
        "report_ids": json.dumps(release.report_ids),
    }
    connection.execute(releases.insert(), row)
    _mark_reports(connection, blocked.keys(), released=True)
    return replace(state, release=release)


def revoke_release(
    connection: sa.Connection, table: Table, partition: Partition, *, by: str, reason: str | None = None
) -> PartitionState:
    """Undo the release in force, and return the new state. Raises UsageError if there is none."""
    state = lock_state(connection, table, partition)
    if state.release is None:
        raise UsageError(f"{state} has no release in force")
    end_release(connection, state.release, f"revoked: {reason[:MAX_REASON_LENGTH]}" if reason else "revoked", by=by)
    _mark_reports(connection, state.release.report_ids, released=False)
    return replace(state, release=None)


def end_release(connection: sa.Connection, release: Release, reason: str, *, by: str | None = None) -> None:
    ending = {"ended_at": datetime.now(UTC), "ended_by": by and by[:NAME_LENGTH], "end_reason": reason}
    connection.execute(releases.update().where(releases.c.id == release.id).values(ending))


def worse_than_released(connection: sa.Connection, release: Release, report: Report) -> Result | None:
    """Return a finding that nobody has seen: its rule was released as an error, or as orange and is now red."""
    findings = [result for result in report.results if result.blocks and result.status in {Status.ORANGE, Status.RED}]
    if not (findings and report.attempt):
        return None
    of_gate = [reports.c[name] == value for name, value in vars(report.attempt.gate).items()]
    query = sa.select(results.c.rule, results.c.status).join(reports, reports.c.id == results.c.report_id)
    released = defaultdict(set)
    for rule, status in connection.execute(query.where(reports.c.id.in_(release.report_ids), *of_gate)):
        released[rule].add(Status(status))
    accepted = release.accepted.get(report.attempt.gate, ())
    for result in findings:
        statuses = released[result.rule[:NAME_LENGTH]]
        if result.rule in accepted and statuses and statuses.isdisjoint({Status.RED, result.status}):
            return result
    return None


def extend_release(connection: sa.Connection, release: Release, report_id: str) -> Release:
    """Bring a re-run's report, which blocks on accepted rules alone, under the release."""
    report_ids = tuple(dict.fromkeys([*release.report_ids, report_id]))
    connection.execute(releases.update().where(releases.c.id == release.id).values(report_ids=json.dumps(report_ids)))
    _mark_reports(connection, [report_id], released=True)
    return replace(release, report_ids=report_ids)


def _blocked_reports(connection: sa.Connection, state: PartitionState) -> dict[str, datetime]:
    """The unreleased blocked reports that still stand, with their scheduled times.

    Those are each gate's last, and those of `dq check` in the latest cycle that no gate's report has followed.
    """
    of_partition = (reports.c.table_id == state.table.id, reports.c.partition_key == state.partition.key)
    newest_first = sa.select(reports).where(*of_partition).order_by(reports.c.checked_at.desc())
    latest_cycle = connection.scalar(newest_first.with_only_columns(reports.c.cycle).limit(1))
    cycles = {latest_cycle, *(gate.cycle for gate in state.gates)} - {None}
    awaited = {(*astuple(gate.gate), gate.cycle) for gate in state.gates if gate.rules}
    found, gate_followed = {}, False
    for row in connection.execute(newest_first.where(reports.c.cycle.in_(cycles))):
        if row.dag_id is None:
            stands = row.cycle == latest_cycle and not gate_followed
        else:
            key = (row.dag_id, row.task_id, row.map_index, row.cycle)
            stands = key in awaited
            awaited.discard(key)
            gate_followed |= row.cycle == latest_cycle
        if stands and row.blocked and not row.released:
            found[row.id] = row.scheduled_at
    return found


def _mark_reports(connection: sa.Connection, report_ids: Collection[str], *, released: bool) -> None:
    connection.execute(reports.update().where(reports.c.id.in_(list(report_ids))).values(released=released))
