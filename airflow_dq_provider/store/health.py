"""Reading health scores: rankings, trends, one table's features, and what is most worth fixing."""

import json
from collections.abc import Collection
from datetime import date, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from airflow_dq_provider.model.health import (
    COMPANY,
    DIMENSIONS,
    GROUPINGS,
    Fall,
    Feature,
    Fix,
    GroupHealth,
    Problem,
    Scores,
    TableHealth,
)
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.health_tables import features, fixes, groups, history, latest, problems
from airflow_dq_provider.store.result_tables import tables
from airflow_dq_provider.store.tables import FULL_NAME, NAME_COLUMNS, table_from_row

TABLE_ORDERS = ("score", *DIMENSIONS, "bytes", "name")
Group = tuple[str, str]  # a grouping and a name, such as ("team", "orders")


class FeatureTotal(NamedTuple):
    """What mending one feature on every table would win."""

    feature: str
    tables: int
    company_points: float


def latest_day(connection: sa.Connection) -> str | None:
    day: str | None = connection.scalar(sa.select(sa.func.max(groups.c.day)))
    return day


def rank_tables(
    connection: sa.Connection,
    *,
    search: str = "",
    group: Group | None = None,
    order: str = "score",
    descending: bool = False,
    limit: int | None = None,
    offset: int = 0,
) -> tuple[list[TableHealth], int]:
    """Return a page of the latest scores, by default the worst first, and how many tables match in all.

    `search` is any part of a table's name or of one of its groups'. `order` is one of TABLE_ORDERS.
    """
    conditions = _members(group)
    if search:
        texts = [FULL_NAME, *(latest.c[grouping] for grouping in GROUPINGS)]
        conditions.append(sa.or_(*(text.icontains(search, autoescape=True) for text in texts)))
    matching = sa.select(latest, *NAME_COLUMNS).join(tables, tables.c.id == latest.c.table_id).where(*conditions)
    key = FULL_NAME if order == "name" else latest.c[order]
    page = matching.order_by(key.is_(None), key.desc() if descending else key, FULL_NAME, latest.c.table_id)
    rows = connection.execute(page.limit(limit).offset(offset))
    return [_table_health(row, {}) for row in rows], _count(connection, matching)


def rank_groups(
    connection: sa.Connection, by: str, *, search: str = "", limit: int | None = None, offset: int = 0
) -> tuple[list[GroupHealth], int]:
    """Return a page of the latest day's groups of one grouping, the worst first, and how many match in all."""
    matching = sa.select(groups).where(
        groups.c.day == (latest_day(connection) or ""),
        groups.c.kind == by,
        groups.c.name.icontains(search, autoescape=True),
    )
    page = matching.order_by(groups.c.score.is_(None), groups.c.score, groups.c.name).limit(limit).offset(offset)
    found = [
        GroupHealth(by=by, name=row.name, tables=row.table_count, bytes=row.bytes, **_scores(row))
        for row in connection.execute(page)
    ]
    return found, _count(connection, matching)


def company_health(connection: sa.Connection) -> GroupHealth | None:
    """None until the first run."""
    return next(iter(rank_groups(connection, COMPANY)[0]), None)


def table_health(connection: sa.Connection, table: Table) -> TableHealth | None:
    """The table's latest score, with all its features."""
    query = sa.select(latest, *NAME_COLUMNS).join(tables, tables.c.id == latest.c.table_id)
    row = connection.execute(query.where(latest.c.table_id == table.id)).first()
    return _table_health(row, _features(connection, [table.id])[table.id]) if row else None


def table_trend(connection: sa.Connection, table: Table, days: int = 90) -> dict[str, Scores]:
    """The scores of the last `days` days that have one, oldest first."""
    return _trend(connection, history, days, history.c.table_id == table.id)


def group_trend(connection: sa.Connection, group: Group = (COMPANY, COMPANY), days: int = 90) -> dict[str, Scores]:
    return _trend(connection, groups, days, groups.c.kind == group[0], groups.c.name == group[1])


def most_valuable_fixes(connection: sa.Connection, limit: int = 10, *, group: Group | None = None) -> list[Fix]:
    """The fixes that would raise the company's score the most, and so their group's too."""
    best = sa.select(fixes).order_by(fixes.c.gain.desc(), fixes.c.table_id, fixes.c.feature).limit(limit)
    if conditions := _members(group):
        best = best.join(latest, latest.c.table_id == fixes.c.table_id).where(*conditions)
    chosen = best.subquery()
    rows = connection.execute(
        sa.select(chosen, latest.c.owner, *NAME_COLUMNS)
        .join(latest, latest.c.table_id == chosen.c.table_id)
        .join(tables, tables.c.id == chosen.c.table_id)
        .order_by(chosen.c.gain.desc(), FULL_NAME, chosen.c.feature)
    ).all()
    details, total = _features(connection, {row.table_id for row in rows}), _total_weight(connection)
    found = []
    for row in rows:
        _, evidence, fix, points = details[row.table_id][row.feature]
        found.append(Fix(table_from_row(row), row.owner, row.feature, evidence, fix or "", points, row.gain / total))
    return found


def feature_totals(connection: sa.Connection) -> list[FeatureTotal]:
    """The features that are below 1 anywhere, the most valuable first."""
    gain, total = sa.func.sum(fixes.c.gain), _total_weight(connection)
    query = sa.select(fixes.c.feature, sa.func.count(), gain).group_by(fixes.c.feature).order_by(gain.desc())
    return [FeatureTotal(feature, count, summed / total) for feature, count, summed in connection.execute(query)]


def biggest_falls(connection: sa.Connection, day: str, limit: int = 10) -> list[Fall]:
    """The tables whose score on `day` is furthest below the one that they had before."""
    after, before = history.alias(), history.alias()
    earlier = (
        sa.select(before.c.score)
        .where(before.c.table_id == after.c.table_id, before.c.day < day)
        .order_by(before.c.day.desc())
        .limit(1)
        .scalar_subquery()
    )
    pairs = sa.select(after.c.table_id, after.c.score, earlier.label("earlier")).where(after.c.day == day).subquery()
    rows = connection.execute(
        sa.select(pairs, *NAME_COLUMNS)
        .join(tables, tables.c.id == pairs.c.table_id)
        .where(pairs.c.score < pairs.c.earlier)
        .order_by(pairs.c.score - pairs.c.earlier, FULL_NAME)
        .limit(limit)
    )
    return [Fall(table_from_row(row), row.earlier, row.score) for row in rows]


def scores_of_day(connection: sa.Connection, day: str) -> list[TableHealth]:
    """What the day's groups are made of. On the latest day, a table that could not be read counts as it last did."""
    is_past = day < (latest_day(connection) or "")
    source = history if is_past else latest
    query = sa.select(source, *NAME_COLUMNS).join(tables, tables.c.id == source.c.table_id)
    return [
        _table_health(row, {}) for row in connection.execute(query.where(source.c.day == day) if is_past else query)
    ]


def load_problems(connection: sa.Connection) -> list[Problem]:
    """What the last run could not read."""
    bodies = connection.scalars(sa.select(problems.c.body).order_by(problems.c.position))
    return [Problem(*json.loads(body)) for body in bodies]


def _members(group: Group | None) -> list[sa.ColumnElement[bool]]:
    return [latest.c[group[0]] == group[1]] if group and group[0] != COMPANY else []


def _count(connection: sa.Connection, query: sa.Select[Any]) -> int:
    return connection.scalar(sa.select(sa.func.count()).select_from(query.subquery())) or 0


def _total_weight(connection: sa.Connection) -> float:
    return float(connection.scalar(sa.select(sa.func.sum(latest.c.weight)).where(latest.c.score.is_not(None))) or 1)


def _scores(row: Any) -> dict[str, Any]:
    return {"score": row.score, "dimensions": {name: getattr(row, name) for name in DIMENSIONS}}


def _table_health(row: Any, its_features: dict[str, Feature]) -> TableHealth:
    table, its_groups = table_from_row(row), {grouping: getattr(row, grouping) for grouping in GROUPINGS}
    return TableHealth(
        table=table, day=row.day, bytes=row.bytes, groups=its_groups, features=its_features, **_scores(row)
    )


def _features(connection: sa.Connection, table_ids: Collection[str]) -> dict[str, dict[str, Feature]]:
    rows = connection.execute(sa.select(features).where(features.c.table_id.in_(table_ids)))
    return {row.table_id: {name: Feature(*values) for name, values in json.loads(row.body).items()} for row in rows}


def _trend(
    connection: sa.Connection, source: sa.Table, days: int, *conditions: sa.ColumnElement[bool]
) -> dict[str, Scores]:
    if not (last := latest_day(connection)):
        return {}
    since = (date.fromisoformat(last) - timedelta(days=days)).isoformat()
    rows = connection.execute(sa.select(source).where(source.c.day > since, *conditions).order_by(source.c.day))
    return {row.day: Scores(**_scores(row)) for row in rows}
