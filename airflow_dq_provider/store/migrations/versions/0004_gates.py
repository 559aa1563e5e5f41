"""The state of gates, and releases."""

import sqlalchemy as sa
from alembic import op

from airflow_dq_provider.store.columns import TABLE_OPTIONS, Instant, Key, LongText, Name

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "dq_gate_states",
        sa.Column("table_id", Key, primary_key=True),
        sa.Column("partition_key", Name, primary_key=True),
        sa.Column("gate_id", Key, primary_key=True),
        sa.Column("dag_id", Name, nullable=False),
        sa.Column("task_id", Name, nullable=False),
        sa.Column("map_index", sa.Integer, nullable=False),
        sa.Column("verdict", sa.String(16), nullable=False),
        sa.Column("cycle", sa.String(300), nullable=False),
        sa.Column("scheduled_at", Instant, nullable=False),
        sa.Column("run_id", Name, nullable=False),
        sa.Column("run_after", Instant, nullable=False),
        sa.Column("updated_at", Instant, nullable=False),
        sa.Column("target", Key),
        sa.Column("ticket", Key),
        sa.Column("report_id", Key),
        sa.Column("rules", LongText, nullable=False),
        sa.Column("withheld", sa.Boolean, nullable=False),
        sa.Index("dq_gate_states_by_verdict", "verdict"),
        **TABLE_OPTIONS,
    )
    op.create_table(
        "dq_releases",
        sa.Column("id", Key, primary_key=True),
        sa.Column("table_id", Key, nullable=False),
        sa.Column("partition_key", Name, nullable=False),
        sa.Column("released_by", Name, nullable=False),
        sa.Column("released_at", Instant, nullable=False),
        sa.Column("reason", LongText, nullable=False),
        sa.Column("scheduled_at", Instant, nullable=False),
        sa.Column("accepted", LongText, nullable=False),
        sa.Column("report_ids", LongText, nullable=False),
        sa.Column("ended_at", Instant),
        sa.Column("ended_by", Name),
        sa.Column("end_reason", LongText),
        sa.Index("dq_releases_by_partition", "table_id", "partition_key"),
        **TABLE_OPTIONS,
    )
