"""Jobs, their flows and runs, and the cached catalog."""

import sqlalchemy as sa
from alembic import op

from airflow_dq_provider.store.columns import TABLE_OPTIONS, Instant, Key, LongText, Name

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "dq_jobs",
        sa.Column("id", Key, primary_key=True),
        sa.Column("dag_id", Name, nullable=False),
        sa.Column("task_id", LongText, nullable=False),
        sa.Column("owner", LongText, nullable=False),
        sa.Column("has_deadline", sa.Boolean, nullable=False),
        sa.Index("dq_jobs_by_dag", "dag_id"),
        **TABLE_OPTIONS,
    )
    op.create_table(
        "dq_flows",
        sa.Column("job_id", Key, primary_key=True),
        sa.Column("map_index", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("flow_id", Key, nullable=False),
        sa.Column("problems", LongText, nullable=False),
        **TABLE_OPTIONS,
    )
    op.create_table(
        "dq_flow_tables",
        sa.Column("flow_id", Key, primary_key=True),
        sa.Column("table_id", Key, primary_key=True),
        sa.Column("job_id", Key, nullable=False),
        sa.Column("is_read", sa.Boolean, nullable=False),
        sa.Column("is_written", sa.Boolean, nullable=False),
        sa.Column("evidence", LongText, nullable=False),
        sa.Index("dq_flow_tables_by_table", "table_id"),
        **TABLE_OPTIONS,
    )
    op.create_table(
        "dq_edges",
        sa.Column("flow_id", Key, primary_key=True),
        sa.Column("source_id", Key, primary_key=True),
        sa.Column("target_id", Key, primary_key=True),
        sa.Column("job_id", Key, nullable=False),
        sa.Column("complete", sa.Boolean, nullable=False),
        sa.Column("column_edges", LongText, nullable=False),
        sa.Index("dq_edges_by_source", "source_id"),
        sa.Index("dq_edges_by_target", "target_id"),
        **TABLE_OPTIONS,
    )
    op.create_table(
        "dq_runs",
        sa.Column("id", Key, primary_key=True),
        sa.Column("job_id", Key, nullable=False),
        sa.Column("run_id", Name, nullable=False),
        sa.Column("map_index", sa.Integer, nullable=False),
        sa.Column("try_number", sa.Integer, nullable=False),
        sa.Column("outcome", sa.String(16), nullable=False),
        sa.Column("will_retry", sa.Boolean, nullable=False),
        sa.Column("started_at", Instant, nullable=False),
        sa.Column("ended_at", Instant),
        sa.Column("written", LongText, nullable=False),
        sa.Index("dq_runs_by_time", "job_id", "started_at"),
        sa.Index("dq_runs_by_run", "job_id", "run_id"),
        **TABLE_OPTIONS,
    )
    op.create_table(
        "dq_reads",
        sa.Column("run", Key, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("job_id", Key, nullable=False),
        sa.Column("table_id", Key, nullable=False),
        sa.Column("read_at", Instant, nullable=False),
        sa.Column("by_writer", sa.Boolean, nullable=False),
        sa.Column("ranges", LongText, nullable=False),
        sa.Index("dq_reads_by_table", "table_id", "read_at"),
        sa.Index("dq_reads_by_job", "job_id", "read_at"),
        **TABLE_OPTIONS,
    )
    op.create_table(
        "dq_observations",
        sa.Column("id", Key, primary_key=True),
        sa.Column("warehouse", LongText, nullable=False),
        sa.Column("since", Instant, nullable=False),
        **TABLE_OPTIONS,
    )
    op.create_table(
        "dq_catalog",
        sa.Column("table_id", Key, primary_key=True),
        sa.Column("column_names", LongText, nullable=False),
        sa.Column("partition_columns", LongText, nullable=False),
        sa.Column("fetched_at", Instant, nullable=False),
        **TABLE_OPTIONS,
    )
