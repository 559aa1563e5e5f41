"""Moving gates between pending, passed and blocked. Each function needs a write transaction."""

import json
import uuid
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from airflow_dq_provider.model.assignment import Assignment, Roster
from airflow_dq_provider.model.gate_state import GateState, PartitionState, Verdict
from airflow_dq_provider.model.lineage import Job
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.report import Attempt, Gate, Report
from airflow_dq_provider.model.table import Table, digest
from airflow_dq_provider.store.database import upsert
from airflow_dq_provider.store.gate_states import lock_state
from airflow_dq_provider.store.gate_tables import gate_states
from airflow_dq_provider.store.releases import end_release, extend_release, worse_than_released
from airflow_dq_provider.store.result_tables import reports
from airflow_dq_provider.store.runs import load_runs

_REWRITTEN = "the producer ran again"


@dataclass(frozen=True)
class Completion:
    state: PartitionState  # afterwards
    released: bool = False  # the report blocks, but a release accepts all that blocks
    overtaken_by: str | None = None  # the cycle of whatever has started on this gate since this attempt did
    is_awaited: bool = False  # that was a producer or an earlier gate, and this gate is still to report


def begin_gate(connection: sa.Connection, assignment: Assignment, gate: Gate, roster: Roster) -> str:
    """Mark the gate pending, with the gates that must report after it. Returns the ticket for `complete_gate`."""
    before = lock_state(connection, assignment.table, assignment.partition)
    ticket = uuid.uuid4().hex
    if _another_run_is_writing(connection, before, assignment, gate, roster):
        return ticket  # which no state holds, so this attempt is overtaken
    seen = _seen_on_table(connection, assignment, roster)
    listed = roster.gates | {gate} | (seen & roster.unreadable_indexes)
    unreadable = {other.task_id for other in seen} & roster.unreadable - {gate.task_id}
    roster = replace(roster, unexpanded=roster.unexpanded | unreadable)
    tasks = {member.task_id for member in listed} | roster.unexpanded
    states = {
        state.gate: state for state in before.gates if not _has_left(state, assignment, gate, listed, tasks, roster)
    }
    team = [state for state in states.values() if state.gate.dag_id == gate.dag_id and state.gate.task_id in tasks]
    # What an earlier run found says nothing of this run's data.
    outdated = {state.gate for state in team if state.run_after < assignment.run_after}
    is_new_cycle = any(state.cycle != assignment.cycle for state in team if state.gate in outdated | {gate})
    if is_new_cycle or (outdated and roster.upstream):
        reason = "a new cycle began" if is_new_cycle else _REWRITTEN
        states = _end_release_for_new_data(connection, before, states.values(), assignment, reason)
        keeps_rules = set()
    else:
        keeps_rules = set(states)

    ours = (state.gate for state in team if state.gate in listed or not _is_of_newer_run(state, assignment))
    downstream = {other for other in ours if roster.runs_after(gate, other)}
    absent = (listed - states.keys()) | _placeholders(assignment, roster.unexpanded, listed | states.keys())
    for member in {gate} | outdated | downstream | absent:
        earlier = states.get(member)
        states[member] = replace(
            _pending(member, assignment, earlier),
            target=roster.targets.get(member.task_id),
            rules=earlier.rules if earlier and member in keeps_rules else (),
        )
    states[gate] = replace(states[gate], ticket=ticket)
    _save(connection, before, states.values())
    return ticket


def complete_gate(connection: sa.Connection, report: Report, ticket: str, *, publishes: bool = False) -> Completion:
    """Record the verdict of a report saved in this transaction, unless its ticket has been withdrawn."""
    before = lock_state(connection, report.table, report.partition)
    gate = report.attempt.gate if report.attempt else None
    own = next((state for state in before.gates if state.gate == gate), None)
    if own is None or own.ticket != ticket:
        # Dated at its start, so that it is not taken for the last word beside a report that has overtaken it.
        started = report.checked_at - timedelta(seconds=report.seconds)
        connection.execute(reports.update().filter_by(id=report.id).values(checked_at=started))
        is_awaited = bool(own and own.verdict is Verdict.PENDING and own.ticket is None)
        return Completion(before, overtaken_by=own.cycle if own else report.cycle, is_awaited=is_awaited)

    blocking = [result for result in report.results if result.blocks]
    own = replace(
        own,
        verdict=Verdict.BLOCKED if blocking else Verdict.PASSED,
        rules=tuple(result.rule for result in blocking),
        report_id=report.id,
        ticket=None,
        updated_at=datetime.now(UTC),
    )
    release = before.release
    if release and (worse := worse_than_released(connection, release, report)):
        end_release(connection, release, f"'{worse.rule}' turned {worse.status} in {own.gate}")
        release = None
    released = bool(blocking and release and release.accepts(own))
    if release and released:
        release = extend_release(connection, release, report.id)
    elif release:
        # A lost connection says nothing new about the data, so the release is still there for the retry.
        accepted = release.accepted.get(own.gate, ())
        if new := [result.rule for result in blocking if result.rule not in accepted and not result.may_pass_later]:
            end_release(connection, release, f"'{new[0]}' blocked in {own.gate}")
            release = None

    def with_own(state: GateState) -> PartitionState:
        gates = tuple(state if other.gate == gate else other for other in before.gates)
        return replace(before, gates=gates, release=release)

    withheld = bool(blocking and not released) or (publishes and not with_own(own).is_clear())
    after = with_own(replace(own, withheld=withheld))
    _save(connection, before, after.gates)
    return Completion(after, released)


def withdraw_passes(connection: sa.Connection, attempt: Attempt, places: Iterable[tuple[Table, Partition]]) -> None:
    """The gate cannot run, so what it passed in this DAG run, or at these places in another, no longer counts."""
    column = gate_states.c
    at_places = ((column.table_id == table.id) & (column.partition_key == partition.key) for table, partition in places)
    connection.execute(
        gate_states.update()
        .filter_by(gate_id=_gate_id(attempt.gate), verdict=Verdict.PASSED.value)
        .where(sa.or_(column.run_id == attempt.run_id, *at_places))
        .values(verdict=Verdict.PENDING.value, run_id=attempt.run_id, report_id=None, updated_at=datetime.now(UTC))
    )


def mark_rewritten(connection: sa.Connection, assignment: Assignment, task_ids: Collection[str]) -> None:
    """A producer has started: these gate tasks of its DAG must report again, and any release ends."""
    before = lock_state(connection, assignment.table, assignment.partition)
    states = _end_release_for_new_data(connection, before, before.gates, assignment, _REWRITTEN)
    known = {gate for gate in states if gate.dag_id == assignment.dag_id and gate.task_id in task_ids}
    for gate in known | _placeholders(assignment, task_ids, known):
        states[gate] = _pending(gate, assignment, states.get(gate))
    _save(connection, before, states.values())


def _another_run_is_writing(
    connection: sa.Connection, before: PartitionState, assignment: Assignment, gate: Gate, roster: Roster
) -> bool:
    """Whether a producer of another DAG run has marked this gate pending, and has yet to end."""
    own = next((state for state in before.holding if state.gate == gate), None)
    if own is None or own.verdict is not Verdict.PENDING or own.run_id == assignment.run_id:
        return False
    runs = load_runs(connection, [Job(gate.dag_id, task_id) for task_id in roster.upstream], run_id=own.run_id)
    return "running" in {(run.job, run.map_index): run.outcome for run in runs}.values()


def _seen_on_table(connection: sa.Connection, assignment: Assignment, roster: Roster) -> set[Gate]:
    """The gates that have checked this table, of the tasks that are unreadable in whole or in part."""
    if not (task_ids := roster.unreadable | {gate.task_id for gate in roster.unreadable_indexes}):
        return set()
    names = sa.select(*gate_states.c["dag_id", "task_id", "map_index"]).distinct()
    of_dag = names.filter_by(table_id=assignment.table.id, dag_id=assignment.dag_id)
    return {Gate(*row) for row in connection.execute(of_dag.where(gate_states.c.task_id.in_(list(task_ids))))}


def _is_of_newer_run(state: GateState, assignment: Assignment) -> bool:
    """An older run may have fewer map indexes or an older DAG, so its roster does not replace a newer one's."""
    return state.run_id != assignment.run_id and state.run_after > assignment.run_after


def _has_left(
    state: GateState, assignment: Assignment, gate: Gate, listed: Collection[Gate], tasks: set[str], roster: Roster
) -> bool:
    """Whether the roster replaces this gate: it was renamed, removed, pointed elsewhere or mapped differently."""
    task_id = state.gate.task_id
    if state.gate.dag_id != gate.dag_id or state.gate in listed or _is_of_newer_run(state, assignment):
        return False
    if task_id in roster.unexpanded:
        return task_id == gate.task_id and (state.gate.map_index < 0 or state.run_after < assignment.run_after)
    if task_id in tasks or task_id not in roster.targets:
        return True
    target = roster.targets[task_id]
    return target is not None and state.target is not None and target != state.target


def _placeholders(assignment: Assignment, task_ids: Iterable[str], known: Iterable[Gate]) -> set[Gate]:
    """A task of which no gate is known is awaited without a map index, until its first gate begins."""
    present = {gate.task_id for gate in known if gate.dag_id == assignment.dag_id}
    return {Gate(assignment.dag_id, task_id) for task_id in task_ids if task_id not in present}


def _pending(gate: Gate, assignment: Assignment, earlier: GateState | None) -> GateState:
    return GateState(
        gate=gate,
        verdict=Verdict.PENDING,
        cycle=assignment.cycle,
        scheduled_at=assignment.scheduled_at,
        run_id=assignment.run_id,
        run_after=max(assignment.run_after, earlier.run_after) if earlier else assignment.run_after,
        updated_at=datetime.now(UTC),
        target=earlier.target if earlier else None,
    )


def _end_release_for_new_data(
    connection: sa.Connection, before: PartitionState, states: Iterable[GateState], assignment: Assignment, reason: str
) -> dict[Gate, GateState]:
    """Return the states that still count.

    Another DAG's released failure in a past cycle does not: if that DAG is retired, it would hold every new cycle.
    """
    release = before.release
    if release:
        end_release(connection, release, reason)
    return {
        state.gate: state
        for state in states
        if state.gate.dag_id == assignment.dag_id
        or state.cycle == assignment.cycle
        or not (release and release.accepts(state))
    }


def _save(connection: sa.Connection, before: PartitionState, after: Collection[GateState]) -> None:
    place = {"table_id": before.table.id, "partition_key": before.partition.key}
    if gone := {state.gate for state in before.gates} - {state.gate for state in after}:
        of_place = gate_states.delete().filter_by(**place)
        connection.execute(of_place.where(gate_states.c.gate_id.in_([_gate_id(gate) for gate in gone])))
    rows = [
        place
        | {name: value for name, value in vars(state).items() if name != "gate"}
        | vars(state.gate)
        | {"gate_id": _gate_id(state.gate), "verdict": state.verdict.value, "rules": json.dumps(state.rules)}
        for state in set(after) - set(before.gates)
    ]
    upsert(connection, gate_states, rows)


def _gate_id(gate: Gate) -> str:
    return digest(gate.dag_id, gate.task_id, str(gate.map_index))
