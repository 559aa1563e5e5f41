"""Reading health scores: rankings, trends, one table's features, and what is most worth fixing."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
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

_OVERDUE = timedelta(days=2)


class Ranking(NamedTuple):
    """Which tables, and in which order."""

    search: str = ""  # any part of a table's name or of one of its groups'
    group: Group | None = None
    order: str = "score"  # one of TABLE_ORDERS
    descending: bool = False


_WORST_FIRST = Ranking()


def latest_day(connection: sa.Connection) -> str | None:
    day: str | None = connection.scalar(sa.select(sa.func.max(groups.c.day)))
    return day


def is_past(connection: sa.Connection, day: str) -> bool:
    return day < (latest_day(connection) or "")


def stopped_since(connection: sa.Connection) -> datetime | None:
    """When the latest scores were made, if nightly runs should have replaced them by now."""
    of_latest_day = groups.c.day == (latest_day(connection) or "")
    at: datetime | None = connection.scalar(sa.select(sa.func.max(groups.c.scored_at)).where(of_latest_day))
    return at if at and datetime.now(UTC) - at > _OVERDUE else None


def rank_tables(
    connection: sa.Connection, ranking: Ranking = _WORST_FIRST, *, limit: int | None = None, offset: int = 0
) -> tuple[list[TableHealth], int]:
    """Return a page of the latest scores, and how many tables match in all."""
    query = _select_ranked(ranking)
    page = connection.execute(query.limit(limit).offset(offset))
    return list(map(_table_health, page)), _count(connection, query.order_by(None))


def ranked_rows(connection: sa.Connection, ranking: Ranking) -> Sequence[Sequence[Any]]:
    """The whole ranking as plain rows: warehouse, database, name, day, bytes, score, dimensions and groups."""
    return connection.execute(_select_ranked(ranking)).all()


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
    return _with_features(connection, [table.id]).get(table.id)


def scores_and_owners(connection: sa.Connection, table_ids: Collection[str]) -> dict[str, dict[str, Any]]:
    query = sa.select(*latest.c["table_id", "score", "owner", "day"]).where(latest.c.table_id.in_(list(table_ids)))
    return {
        key: {"score": score, "owner": owner, "scored_on": day} for key, score, owner, day in connection.execute(query)
    }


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
    rows, total = connection.execute(best).all(), _total_weight(connection)
    scored = _with_features(connection, {row.table_id for row in rows})
    # A run may have replaced the scores since the first query.
    found = [scored[row.table_id].fix(row.feature, total) for row in rows if row.table_id in scored]
    return sorted(found, key=lambda fix: (-fix.company_points, str(fix.table), fix.feature))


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
    query = _select_scores(history).where(history.c.day == day) if is_past(connection, day) else _select_scores(latest)
    return list(map(_table_health, connection.execute(query).all()))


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


def _select_scores(source: sa.Table) -> sa.Select[Any]:
    columns = source.c["day", "bytes", "score", *DIMENSIONS, *GROUPINGS]
    return sa.select(*NAME_COLUMNS, *columns).join(tables, tables.c.id == source.c.table_id)


def _select_ranked(ranking: Ranking) -> sa.Select[Any]:
    query = _select_scores(latest).where(*_members(ranking.group))
    if ranking.search:
        texts = [FULL_NAME, *(latest.c[grouping] for grouping in GROUPINGS)]
        query = query.where(sa.or_(*(text.icontains(ranking.search, autoescape=True) for text in texts)))
    key = FULL_NAME if ranking.order == "name" else latest.c[ranking.order]
    return query.order_by(key.is_(None), key.desc() if ranking.descending else key, FULL_NAME, latest.c.table_id)


def _table_health(row: Sequence[Any]) -> TableHealth:
    """From a row of `_select_scores`."""
    warehouse, database, name, day, size, score, *rest = row
    return TableHealth(
        table=Table(warehouse, database, name),
        day=day,
        bytes=size,
        score=score,
        dimensions=dict(zip(DIMENSIONS, rest, strict=False)),
        groups=dict(zip(GROUPINGS, rest[len(DIMENSIONS) :], strict=True)),
        features={},
    )


def _with_features(connection: sa.Connection, table_ids: Collection[str]) -> dict[str, TableHealth]:
    query = _select_scores(latest).add_columns(features.c.table_id, features.c.body)
    query = query.join(features, features.c.table_id == latest.c.table_id).where(latest.c.table_id.in_(table_ids))
    found = {}
    for *row, key, body in connection.execute(query):
        stored, dag_ids = json.loads(body)
        its_features = {name: Feature(*values) for name, values in stored.items()}
        found[key] = replace(_table_health(row), features=its_features, dag_ids=tuple(dag_ids))
    return found


def _trend(
    connection: sa.Connection, source: sa.Table, days: int, *conditions: sa.ColumnElement[bool]
) -> dict[str, Scores]:
    if not (last := latest_day(connection)):
        return {}
    since = (date.fromisoformat(last) - timedelta(days=days)).isoformat()
    rows = connection.execute(sa.select(source).where(source.c.day > since, *conditions).order_by(source.c.day))
    return {row.day: Scores(**_scores(row)) for row in rows}
