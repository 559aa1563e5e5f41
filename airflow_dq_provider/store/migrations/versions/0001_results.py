"""Reports, results and the history of metrics."""

import sqlalchemy as sa
from alembic import op

from airflow_dq_provider.store.columns import TABLE_OPTIONS, Instant, Key, LongText, Name, WallClock

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "dq_tables",
        sa.Column("id", Key, primary_key=True),
        sa.Column("warehouse", LongText, nullable=False),
        sa.Column("database_name", Name, nullable=False),
        sa.Column("name", Name, nullable=False),
        sa.Index("dq_tables_by_name", "name"),
        **TABLE_OPTIONS,
    )
    op.create_table(
        "dq_reports",
        sa.Column("id", Key, primary_key=True),
        sa.Column("table_id", Key, nullable=False),
        sa.Column("partition_key", Name, nullable=False),
        sa.Column("cycle", sa.String(300), nullable=False),
        sa.Column("scheduled_at", Instant, nullable=False),
        sa.Column("checked_at", Instant, nullable=False),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("blocked", sa.Boolean, nullable=False),
        sa.Column("released", sa.Boolean, nullable=False),
        sa.Column("conn_id", Name),
        sa.Column("dag_id", Name),
        sa.Column("task_id", Name),
        sa.Column("map_index", sa.Integer),
        sa.Column("run_id", Name),
        sa.Column("try_number", sa.Integer),
        sa.Column("monitor_id", Key),
        sa.Index("dq_reports_by_cycle", "table_id", "cycle"),
        sa.Index("dq_reports_by_schedule", "table_id", "scheduled_at"),
        sa.Index("dq_reports_by_time", "checked_at"),
        sa.Index("dq_reports_by_run", "dag_id", "run_id"),
        **TABLE_OPTIONS,
    )
    op.create_table(
        "dq_results",
        sa.Column("report_id", Key, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("rule", Name, nullable=False),
        sa.Column("strength", sa.String(8), nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("body", LongText, nullable=False),
        sa.Column("query_positions", LongText, nullable=False),
        **TABLE_OPTIONS,
    )
    op.create_table(
        "dq_queries",
        sa.Column("report_id", Key, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("statement", LongText, nullable=False),
        **TABLE_OPTIONS,
    )
    op.create_table(
        "dq_measurements",
        sa.Column("series", Key, primary_key=True),
        sa.Column("cycle", sa.String(300), primary_key=True),
        sa.Column("table_id", Key, nullable=False),
        sa.Column("partition_key", Name, nullable=False),
        sa.Column("cycle_start", WallClock, nullable=False),
        sa.Column("data", LongText, nullable=False),
        sa.Column("report_id", Key),
        sa.Index("dq_measurements_by_start", "series", "cycle_start"),
        **TABLE_OPTIONS,
    )
