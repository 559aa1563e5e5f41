"""Where one partition stands, whom that reaches, and its page."""

from dataclasses import replace

from fastapi import HTTPException

from airflow_dq_provider.model.gate_state import PartitionState, Release
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.table import Table, digest
from airflow_dq_provider.store.browsing import tables_by_id, touched_by_others
from airflow_dq_provider.store.deadlines import Late
from airflow_dq_provider.store.flows import sources_of
from airflow_dq_provider.store.gate_states import load_releases, load_state
from airflow_dq_provider.store.gate_tables import missed_deadlines, releases
from airflow_dq_provider.store.neighbours import downstream_ids, jobs_reading
from airflow_dq_provider.store.result_tables import reports
from airflow_dq_provider.store.standings import TROUBLED, is_readable, load_standings, readable_lateness
from airflow_dq_provider.web.access import Visitor
from airflow_dq_provider.web.pages.reports import list_reports
from airflow_dq_provider.web.visit import Data, Id, Page, PageNumber, Reading, Text, Visit, table_data

_MOST_REACHED = 1000
_MOST_NAMED = 8
_MOST_RELEASES = 10


def partition_page(visit: Visit, table_id: Id, partition: Text = "", page: PageNumber = 1) -> Data:
    table, parsed = visit.table(table_id), parse_partition(partition)
    its_reports = list_reports(
        visit, Page(page, 20), reports.c.table_id == table_id, reports.c.partition_key == parsed.key
    )
    return (
        table_data(table)
        | its_reports
        | {"standing": standing_data(visit, table, parsed), "reach": reach_data(visit, table)}
    )


def parse_partition(text: str) -> Partition:
    try:
        return Partition.parse(text)
    except ValueError as error:
        raise HTTPException(400, f"The partition {error}.") from None


def standing_data(visit: Reading, table: Table, partition: Partition) -> Data | None:
    """The partition's state, with what its release form needs. None if the visitor may read none of its gates."""
    state = load_state(visit.connection, table, partition)
    if not is_readable(state, visit.readable):
        return None
    place = {"table_id": table.id, "partition_key": partition.key}
    late = readable_lateness(
        visit.connection, visit.readable, *(missed_deadlines.c[name] == value for name, value in place.items())
    )
    trail = load_releases(
        visit.connection, *(releases.c[name] == value for name, value in place.items()), limit=_MOST_RELEASES
    )
    is_shared = bool(trail and touched_by_others(visit.connection, [table.id], visit.readable))
    return state_data(visit, state, next(iter(late), None)) | {
        "may_release": may_release(visit.visitor, state),
        "seen": fingerprint(state),
        "releases": [
            # The reason why a release ended by itself may name another DAG's gate and rule.
            release.to_dict() | ({"end_reason": None} if is_shared and not release.ended_by else {})
            for release in trail
            if _may_see(visit.visitor, release)
        ],
    }


def state_data(visit: Reading, state: PartitionState, late: Late | None = None) -> Data:
    """Gates that the visitor may not read are not named, but they still count: a held partition never looks clear."""
    visitor = visit.visitor
    visible = replace(state, gates=tuple(gate for gate in state.gates if visitor.may_read(gate.gate.dag_id))).to_dict()
    return visible | {
        "table_id": state.table.id,
        "state": state.standing(late.since if late else None).value,
        "release": visible["release"] if state.release and _may_see(visitor, state.release) else None,
        "hidden_holding": sum(not visitor.may_read(gate.gate.dag_id) for gate in state.holding),
        "due": late.due if late else None,
        "updated_at": max((gate.updated_at for gate in state.holding), default=None),
    }


def may_release(visitor: Visitor, state: PartitionState) -> bool:
    """A release speaks for every gate on the partition, so it takes the right to clear each of them."""
    dag_ids: set[str | None] = {gate.gate.dag_id for gate in state.gates}
    return all(map(visitor.may_edit, dag_ids or {None}))


def fingerprint(state: PartitionState) -> str:
    """Changes when a release would accept something else."""
    return digest(*(f"{gate.gate} {gate.verdict} {gate.cycle} {gate.report_id} {gate.rules}" for gate in state.holding))


def reach_data(visit: Reading, table: Table) -> Data:
    """What lies downstream of the table, and which of its sources are in trouble themselves."""
    connection = visit.connection
    ids = downstream_ids(connection, table.id, _MOST_REACHED)
    named = tables_by_id(connection, ids[:_MOST_NAMED])
    jobs = [job for job in jobs_reading(connection, [table.id, *ids]) if job.dag_id]
    readable = [job for job in jobs if visit.visitor.may_read(job.dag_id)]
    sources = load_standings(connection, set(sources_of(connection, table)) - {table}, visit.readable)
    return {
        "tables": [table_data(named[key]) for key in ids[:_MOST_NAMED]],
        "table_count": min(len(ids), _MOST_REACHED),
        "is_cut_short": len(ids) > _MOST_REACHED,
        "dags": sorted({job.dag_id for job in readable}),
        "hidden_dags": len({job.dag_id for job in jobs} - {job.dag_id for job in readable}),
        "owners": sorted({owner for job in readable for owner in job.owners}),
        "troubled_sources": [
            table_data(source) | {"status": standing.status}
            for source, standing in sorted(sources.items())
            if standing.status in TROUBLED
        ],
    }


def _may_see(visitor: Visitor, release: Release) -> bool:
    return all(visitor.may_read(gate.dag_id) for gate in release.accepted)
