"""When each recent cycle of a monitor was ready."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise, takewhile
from operator import attrgetter

import sqlalchemy as sa

from airflow_dq_provider.health.facts import Cycle
from airflow_dq_provider.model.gate_state import GateState, PartitionState, Release, Verdict
from airflow_dq_provider.model.report import Gate
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.rules.deadlines import Deadline, deadlines_between
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.store.browsing import Heading
from airflow_dq_provider.store.deadlines import state_at
from airflow_dq_provider.store.gate_states import load_releases, states_at
from airflow_dq_provider.store.gate_tables import releases

# Enough to find the cycle before any other, even a yearly one.
_LONGEST_CYCLE = timedelta(days=367)
_SCHEDULED = attrgetter("scheduled_at")
_NEVER = datetime.max.replace(tzinfo=UTC)
Due = tuple[Deadline, timedelta]  # with the length of its cycle


def due_between(monitor: Monitor, after: datetime, until: datetime) -> Iterator[Due]:
    """The latest first."""
    pairs = pairwise(deadlines_between(monitor, after - _LONGEST_CYCLE, until))
    for deadline, previous in takewhile(lambda pair: pair[0].due > after, pairs):
        yield deadline, deadline.scheduled_at - previous.scheduled_at or timedelta(hours=1)  # as the clocks go back


def load_cycles(
    connection: sa.Connection, due: Mapping[Table, Sequence[Due]], headings: Mapping[str, Sequence[Heading]]
) -> dict[Table, list[Cycle]]:
    """`headings` go by their table's id."""
    ids = {table: table.id for table, deadlines in due.items() if deadlines}
    states = states_at(connection, ((ids[table], it.partition.key) for table in ids for it, _ in due[table]))
    given, reported, cycles = defaultdict(list), defaultdict(list), defaultdict(list)
    for release in load_releases(connection, releases.c.table_id.in_(ids.values())):
        given[release.table, release.partition.key].append(release)
    for table, table_id in ids.items():
        for heading in sorted(headings.get(table_id, ()), key=_SCHEDULED):
            reported[table, heading.partition].append(heading)
        for deadline, length in due[table]:
            place = table, deadline.partition.key
            state = states.get(place) or PartitionState(table, deadline.partition)
            ready_at = _ready_at(deadline, length, state, reported[place], given[place])
            cycles[table].append(Cycle(deadline.due, length, ready_at))
    return cycles


def _ready_at(
    deadline: Deadline, length: timedelta, state: PartitionState, headings: Sequence[Heading], given: Sequence[Release]
) -> datetime | None:
    """The first moment from the deadline on at which the partition was clear."""
    due, gates = deadline.due, state.gates
    if since := deadline.since:  # a check that comes more than a cycle late wins nothing
        headings = headings[slice(*(bisect_left(headings, at, key=_SCHEDULED) for at in (since, due + length)))]
        given = [release for release in given if release.scheduled_at >= since]
        gates = tuple(gate for gate in gates if since <= gate.scheduled_at <= due)
    if not gates:
        headings = _as_gates(headings)
    if since or not gates:
        gates = tuple({it.gate: it for it in (*_gates_of(headings), *gates)}.values())
    state = replace(state, gates=gates)
    changes = (*(heading.checked_at for heading in headings), *(release.released_at for release in given))
    moments = sorted({due, *(at for at in changes if at > due)})
    return next((at for at in moments if state_at(state, at, headings, given).is_clear(since)), None)


def _as_gates(headings: Sequence[Heading]) -> list[Heading]:
    """Checks by hand stand for gates only where there are none."""
    gated = [heading for heading in headings if heading.dag_id]
    return gated or [heading._replace(dag_id="by hand", task_id=str(heading.monitor_id)) for heading in headings]


def _gates_of(headings: Sequence[Heading]) -> tuple[GateState, ...]:
    """Where no state is kept, as for a whole table's earlier cycles, reports alone tell which gates there were."""
    first = {heading.checker: heading.scheduled_at for heading in reversed(headings)}
    return tuple(
        GateState(
            gate=gate, verdict=Verdict.PENDING, cycle="", scheduled_at=at, run_id="", run_after=at, updated_at=_NEVER
        )
        for gate, at in first.items()
        if isinstance(gate, Gate)
    )
