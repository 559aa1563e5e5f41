"""Health scores, their history, and the catalog snapshots that they are computed from."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from airflow_dq_provider.store.columns import TABLE_OPTIONS, Instant, Key, LongText, Name

revision = "0005"
down_revision = "0004"


def _score_columns() -> list[sa.Column[Any]]:
    names = ("score", "specification", "storage", "compute", "quality", "security")
    return [sa.Column(name, sa.Double) for name in names]


def _table_columns() -> list[sa.Column[Any]]:
    return [
        sa.Column("scope", Key, nullable=False),
        sa.Column("bytes", sa.BigInteger),
        *_score_columns(),
        *(sa.Column(name, Name, nullable=False) for name in ("owner", "team", "business_unit", "department")),
    ]


def upgrade() -> None:
    op.create_table(
        "dq_health_history",
        sa.Column("day", sa.String(10), primary_key=True),
        sa.Column("table_id", Key, primary_key=True),
        *_table_columns(),
        sa.Index("dq_health_history_by_table", "table_id", "day"),
        **TABLE_OPTIONS,
    )
    op.create_table(
        "dq_health_latest",
        sa.Column("table_id", Key, primary_key=True),
        sa.Column("day", sa.String(10), nullable=False),
        sa.Column("weight", sa.Double, nullable=False),
        *_table_columns(),
        **TABLE_OPTIONS,
    )
    op.create_table(
        "dq_health_features",
        sa.Column("table_id", Key, primary_key=True),
        sa.Column("body", LongText, nullable=False),
        **TABLE_OPTIONS,
    )
    op.create_table(
        "dq_health_fixes",
        sa.Column("table_id", Key, primary_key=True),
        sa.Column("feature", sa.String(32), primary_key=True),
        sa.Column("gain", sa.Double, nullable=False),
        sa.Index("dq_health_fixes_by_gain", "gain"),
        **TABLE_OPTIONS,
    )
    op.create_table(
        "dq_health_groups",
        sa.Column("day", sa.String(10), primary_key=True),
        sa.Column("kind", sa.String(16), primary_key=True),
        sa.Column("name", Name, primary_key=True),
        sa.Column("scored_at", Instant, nullable=False),
        sa.Column("table_count", sa.Integer, nullable=False),
        sa.Column("bytes", sa.BigInteger, nullable=False),
        *_score_columns(),
        sa.Index("dq_health_groups_by_name", "kind", "name", "day"),
        **TABLE_OPTIONS,
    )
    op.create_table(
        "dq_health_problems",
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("body", LongText, nullable=False),
        **TABLE_OPTIONS,
    )
    op.create_table(
        "dq_health_snapshots",
        sa.Column("table_id", Key, primary_key=True),
        sa.Column("scope", Key, nullable=False),
        sa.Column("body", LongText, nullable=False),
        sa.Index("dq_health_snapshots_by_scope", "scope"),
        **TABLE_OPTIONS,
    )
