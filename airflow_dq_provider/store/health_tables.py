"""Tables for health. Scores are kept for every day, and features for each table's latest score only."""

from typing import Any

import sqlalchemy as sa

from airflow_dq_provider.model.health import DIMENSIONS, GROUPINGS
from airflow_dq_provider.store.columns import TABLE_OPTIONS, Instant, Key, LongText, Name, metadata

Day = sa.String(10)


def _score_columns() -> list[sa.Column[Any]]:
    return [sa.Column(name, sa.Double) for name in ("score", *DIMENSIONS)]


def _table_columns() -> list[sa.Column[Any]]:
    return [
        sa.Column("scope", Key, nullable=False),  # a digest of the warehouse and database
        sa.Column("bytes", sa.BigInteger),
        *_score_columns(),
        *(sa.Column(name, Name, nullable=False) for name in GROUPINGS),
    ]


history = sa.Table(
    "dq_health_history",
    metadata,
    sa.Column("day", Day, primary_key=True),
    sa.Column("table_id", Key, primary_key=True),
    *_table_columns(),
    sa.Index("dq_health_history_by_table", "table_id", "day"),
    **TABLE_OPTIONS,
)

latest = sa.Table(
    "dq_health_latest",
    metadata,
    sa.Column("table_id", Key, primary_key=True),
    sa.Column("day", Day, nullable=False),
    sa.Column("weight", sa.Double, nullable=False),
    *_table_columns(),
    **TABLE_OPTIONS,
)

# Apart from the scores, so that a ranking does not read past kilobytes of evidence for each table.
features = sa.Table(
    "dq_health_features",
    metadata,
    sa.Column("table_id", Key, primary_key=True),
    sa.Column("body", LongText, nullable=False),
    **TABLE_OPTIONS,
)

fixes = sa.Table(
    "dq_health_fixes",
    metadata,
    sa.Column("table_id", Key, primary_key=True),
    sa.Column("feature", sa.String(32), primary_key=True),
    sa.Column("gain", sa.Double, nullable=False),  # the points times the table's weight
    sa.Index("dq_health_fixes_by_gain", "gain"),
    **TABLE_OPTIONS,
)

groups = sa.Table(
    "dq_health_groups",
    metadata,
    sa.Column("day", Day, primary_key=True),
    sa.Column("kind", sa.String(16), primary_key=True),
    sa.Column("name", Name, primary_key=True),
    sa.Column("scored_at", Instant, nullable=False),
    sa.Column("table_count", sa.Integer, nullable=False),
    sa.Column("bytes", sa.BigInteger, nullable=False),
    *_score_columns(),
    sa.Index("dq_health_groups_by_name", "kind", "name", "day"),
    **TABLE_OPTIONS,
)

problems = sa.Table(
    "dq_health_problems",
    metadata,
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("body", LongText, nullable=False),
    **TABLE_OPTIONS,
)

# What each table's catalog entry said when it was last collected, with what has been learnt by watching it.
snapshots = sa.Table(
    "dq_health_snapshots",
    metadata,
    sa.Column("table_id", Key, primary_key=True),
    sa.Column("scope", Key, nullable=False),
    sa.Column("body", LongText, nullable=False),
    sa.Index("dq_health_snapshots_by_scope", "scope"),
    **TABLE_OPTIONS,
)
