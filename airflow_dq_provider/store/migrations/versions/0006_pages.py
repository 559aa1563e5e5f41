"""Missed deadlines, and the indexes that the pages need."""

import sqlalchemy as sa
from alembic import op

from airflow_dq_provider.store.columns import TABLE_OPTIONS, Instant, Key, Name

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "dq_missed_deadlines",
        sa.Column("table_id", Key, primary_key=True),
        sa.Column("partition_key", Name, primary_key=True),
        sa.Column("due", Instant, nullable=False),
        sa.Column("since", Instant),
        **TABLE_OPTIONS,
    )
    op.create_index("dq_reports_by_status", "dq_reports", ["status", "checked_at"])
