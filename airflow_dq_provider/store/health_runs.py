"""Writing what a health run found."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from airflow_dq_provider.model.batches import batches
from airflow_dq_provider.model.health import GroupHealth, Problem, Scores, TableHealth, weight
from airflow_dq_provider.model.table import Table, digest
from airflow_dq_provider.store.database import upsert
from airflow_dq_provider.store.health import is_past
from airflow_dq_provider.store.health_tables import features, fixes, groups, history, latest, problems, snapshots
from airflow_dq_provider.store.result_tables import tables
from airflow_dq_provider.store.tables import remember_tables, table_from_row

# A table that has gone this long without a score no longer counts towards its groups.
STALE_DAYS = 7
Scope = tuple[str, str]  # a warehouse and a database


def save_snapshots(connection: sa.Connection, bodies: Mapping[Table, str]) -> None:
    remember_tables(connection, bodies)
    rows = [{"table_id": table.id, "scope": _scope_id(table), "body": body} for table, body in bodies.items()]
    upsert(connection, snapshots, rows)


def load_snapshots(connection: sa.Connection, scope: Scope) -> Iterator[tuple[Table, str]]:
    query = sa.select(snapshots.c.body, tables).join(tables, tables.c.id == snapshots.c.table_id)
    return (
        (table_from_row(row), row.body) for row in connection.execute(query.where(snapshots.c.scope == digest(*scope)))
    )


def forget_snapshots(connection: sa.Connection, gone: Iterable[Table]) -> None:
    _delete_tables(connection, [table.id for table in gone], snapshots)


def save_scores(
    connection: sa.Connection,
    day: str,
    scored: Sequence[TableHealth],
    *,
    scopes: Collection[Scope],
    unread: Collection[Table] = (),
) -> None:
    """Replace the day's scores in `scopes`, but for those of the `unread` tables. A past day only gets its history."""
    scope_ids, spared = [digest(*scope) for scope in scopes], {table.id for table in unread}

    def replaced(source: sa.Table, condition: sa.ColumnElement[bool]) -> set[str]:
        return set(connection.scalars(sa.select(source.c.table_id).where(condition))) - spared

    remember_tables(connection, (health.table for health in scored))
    for ids in batches(sorted(replaced(history, (history.c.day == day) & history.c.scope.in_(scope_ids)))):
        connection.execute(history.delete().where(history.c.day == day, history.c.table_id.in_(ids)))
    upsert(connection, history, [_score_row(health) for health in scored])
    if is_past(connection, day):
        return
    stale = connection.scalars(sa.select(latest.c.table_id).where(latest.c.day < _days_before(day, STALE_DAYS))).all()
    outdated = replaced(latest, latest.c.scope.in_(scope_ids)).union(stale)
    _delete_tables(connection, sorted(outdated), latest, features, fixes)
    for batch in batches(scored):
        _save_latest(connection, batch)


def save_groups(connection: sa.Connection, day: str, found: Iterable[GroupHealth]) -> None:
    connection.execute(groups.delete().where(groups.c.day == day))
    rows = [
        {"day": day, "kind": group.by, "name": group.name, "table_count": group.tables, "bytes": group.bytes}
        | _score_values(group)
        | {"scored_at": datetime.now(UTC)}
        for group in found
    ]
    upsert(connection, groups, rows)


def save_problems(connection: sa.Connection, found: Iterable[Problem]) -> None:
    connection.execute(problems.delete())
    upsert(connection, problems, [{"position": at, "body": json.dumps(problem)} for at, problem in enumerate(found)])


def forget_history(connection: sa.Connection, day: str, keep_days: int) -> None:
    for source in (history, groups):
        connection.execute(source.delete().where(source.c.day < _days_before(day, keep_days)))


def forget_days_after(connection: sa.Connection, day: str) -> None:
    later = connection.scalars(sa.select(latest.c.table_id).where(latest.c.day > day)).all()
    _delete_tables(connection, later, latest, features, fixes)
    for source in (history, groups):
        connection.execute(source.delete().where(source.c.day > day))


def _save_latest(connection: sa.Connection, scored: Sequence[TableHealth]) -> None:
    rows = [_score_row(health) | {"weight": weight(health.bytes)} for health in scored]
    bodies, gains = [], []
    for row, health in zip(rows, scored, strict=True):
        bodies.append({"table_id": row["table_id"], "body": json.dumps([health.features, health.dag_ids])})
        gains += [
            {"table_id": row["table_id"], "feature": name, "gain": feature.points * row["weight"]}
            for name, feature in health.features.items()
            if feature.points
        ]
    upsert(connection, latest, rows)
    upsert(connection, features, bodies)
    upsert(connection, fixes, gains)


def _score_values(scores: Scores) -> dict[str, Any]:
    return {"score": scores.score, **scores.dimensions}


def _score_row(health: TableHealth) -> dict[str, Any]:
    identity = {"day": health.day, "table_id": health.table.id, "scope": _scope_id(health.table)}
    return identity | {"bytes": health.bytes} | _score_values(health) | dict(health.groups)


def _scope_id(table: Table) -> str:
    return digest(table.warehouse, table.database)


def _days_before(day: str, days: int) -> str:
    return (date.fromisoformat(day) - timedelta(days=days)).isoformat()


def _delete_tables(connection: sa.Connection, table_ids: Sequence[str], *sources: sa.Table) -> None:
    for ids in batches(table_ids):
        for source in sources:
            connection.execute(source.delete().where(source.c.table_id.in_(ids)))
