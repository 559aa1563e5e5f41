"""Finding tables, reports and results a page at a time, among those of the DAGs that a person may read."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from airflow_dq_provider.model.report import Gate
from airflow_dq_provider.model.result import Result, Status, worst
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.lineage_tables import flow_tables, jobs
from airflow_dq_provider.store.result_tables import reports, results, tables
from airflow_dq_provider.store.tables import FULL_NAME, table_from_row

Readable = Collection[str] | None  # DAG ids; None is every DAG
Condition = sa.ColumnElement[bool]

_FEW_TABLES = 200


class Heading(NamedTuple):
    """A report without its results."""

    id: str
    table_id: str
    partition: str
    cycle: str
    scheduled_at: datetime
    checked_at: datetime
    status: str
    blocked: bool
    released: bool
    conn_id: str | None
    dag_id: str | None
    task_id: str | None
    map_index: int
    try_number: int | None
    monitor_id: str | None

    @property
    def checker(self) -> Gate | str | None:
        """Its gate or, outside gates, its monitor. No checker's pass speaks for another."""
        return Gate(self.dag_id, self.task_id, self.map_index) if self.dag_id and self.task_id else self.monitor_id


_HEADING = [reports.c["partition_key" if name == "partition" else name] for name in Heading._fields]


def may_read(readable: Readable) -> Condition:
    """A report made outside any DAG is for everyone."""
    return sa.true() if readable is None else reports.c.dag_id.is_(None) | reports.c.dag_id.in_(list(readable))


def tables_by_id(connection: sa.Connection, ids: Iterable[str]) -> dict[str, Table]:
    rows = connection.execute(sa.select(tables).where(tables.c.id.in_(list(ids))))
    return {row.id: table_from_row(row) for row in rows}


def search_tables(
    connection: sa.Connection, text: str, *conditions: Condition, limit: int, offset: int
) -> tuple[list[Table], int]:
    """Return a page of the tables whose name holds `text`, and how many there are in all."""
    matching = sa.select(tables).where(_is_named(text), *conditions)
    page = matching.order_by(tables.c.database_name, tables.c.name, tables.c.id).limit(limit).offset(offset)
    total = connection.scalar(sa.select(sa.func.count()).select_from(matching.subquery())) or 0
    return list(map(table_from_row, connection.execute(page))), total


def was_checked() -> Condition:
    """A condition on tables."""
    return sa.exists().where(reports.c.table_id == tables.c.id)


def of_tables_named(connection: sa.Connection, text: str) -> Condition:
    """A condition on reports. Those of a few tables are found by table; those of many come sooner by time."""
    named = sa.select(tables.c.id).where(_is_named(text))
    ids = connection.scalars(named.limit(_FEW_TABLES + 1)).all()
    if len(ids) <= _FEW_TABLES:
        return reports.c.table_id.in_(ids)
    return named.where(tables.c.id == reports.c.table_id).exists()


def load_headings(
    connection: sa.Connection,
    *conditions: Condition,
    by: sa.Column[Any] = reports.c.checked_at,
    limit: int | None = None,
    offset: int = 0,
) -> list[Heading]:
    """Return the reports that meet the conditions, newest first."""
    order = dict.fromkeys([by, reports.c.checked_at])
    query = sa.select(*_HEADING).where(*conditions).order_by(*(column.desc() for column in order))
    return list(map(Heading._make, connection.execute(query.limit(limit).offset(offset)).all()))


def load_findings(
    connection: sa.Connection, report_ids: Collection[str], most: int
) -> dict[str, tuple[list[Result], int]]:
    """Return each report's worst results that did not pass, and how many more there are."""
    places = defaultdict(list)
    unpassed = results.c.report_id.in_(list(report_ids)), results.c.status != Status.PASS.value
    for row in connection.execute(
        sa.select(*results.c["report_id", "position", "status", "strength"]).where(*unpassed)
    ):
        places[row.report_id].append((row.strength, -Status(row.status).severity, row.position))
    chosen = {report_id: [place[2] for place in sorted(found)[:most]] for report_id, found in places.items()}
    positions = results.c.position.in_(set().union(*chosen.values()))
    rows = connection.execute(sa.select(*results.c["report_id", "position", "body"]).where(*unpassed, positions))
    bodies = {(report_id, position): body for report_id, position, body in rows}
    return {
        report_id: (
            [Result.from_dict(json.loads(bodies[report_id, position])) for position in its_positions],
            len(places[report_id]) - len(its_positions),
        )
        for report_id, its_positions in chosen.items()
    }


def rule_statuses(connection: sa.Connection, report_ids: Collection[str]) -> dict[str, Status]:
    """Return the worst status of each rule's name in these reports, in the rules' order."""
    query = sa.select(*results.c["rule", "status"]).where(results.c.report_id.in_(list(report_ids)))
    found: dict[str, Status] = {}
    for rule, status in connection.execute(query.order_by(results.c.position, results.c.rule)):
        found[rule] = worst([Status(status), found.get(rule, Status.PASS)])
    return found


def table_spellings(connection: sa.Connection, report_ids: Collection[str]) -> set[str]:
    """Return how the monitors of these reports wrote their table's name."""
    firsts = sa.select(results.c.body).where(results.c.report_id.in_(list(report_ids)), results.c.position == 0)
    return {json.loads(body)["table"] for body in connection.scalars(firsts)}


def load_rule_results(
    connection: sa.Connection, headings: Sequence[Heading], rules: Collection[str], most: int
) -> dict[str, list[tuple[Heading, Result]]]:
    """Return each rule's first `most` results, in the order of the headings. They carry no SQL."""
    by_id = {heading.id: heading for heading in headings}
    places = sa.select(*results.c["report_id", "rule", "position"]).where(
        results.c.report_id.in_(list(by_id)), results.c.rule.in_(list(rules))
    )
    rank = {report_id: at for at, report_id in enumerate(by_id)}
    chosen: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for report_id, rule, position in sorted(connection.execute(places).all(), key=lambda row: rank[row.report_id]):
        if len(chosen[rule]) < most:
            chosen[rule].append((report_id, position))
    needed = results.c.report_id.in_({report_id for found in chosen.values() for report_id, _ in found})
    bodies = {
        (row.report_id, row.position): row.body
        for row in connection.execute(places.add_columns(results.c.body).where(needed))
    }
    return {
        rule: [(by_id[place[0]], Result.from_dict(json.loads(bodies[place]))) for place in chosen[rule]]
        for rule in rules
    }


def touched_by_others(connection: sa.Connection, table_ids: Collection[str], readable: Readable) -> set[str]:
    """Return the ids of those tables that a DAG outside `readable` checks, reads or writes."""
    if readable is None:
        return set()
    checked = sa.select(reports.c.table_id).where(reports.c.table_id.in_(list(table_ids)), ~may_read(readable))
    used = (
        sa.select(flow_tables.c.table_id)
        .join(jobs, jobs.c.id == flow_tables.c.job_id)
        .where(flow_tables.c.table_id.in_(list(table_ids)), jobs.c.dag_id.not_in(["", *readable]))
    )
    return set(connection.scalars(sa.union(checked, used)))


def _is_named(text: str) -> Condition:
    return FULL_NAME.contains(text.lower(), autoescape=True) if text else sa.true()
