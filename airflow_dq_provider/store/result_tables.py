"""Tables for reports, results and the history of metrics."""

import sqlalchemy as sa

from airflow_dq_provider.store.columns import TABLE_OPTIONS, Instant, Key, LongText, Name, WallClock, metadata

tables = sa.Table(
    "dq_tables",
    metadata,
    sa.Column("id", Key, primary_key=True),
    sa.Column("warehouse", LongText, nullable=False),
    sa.Column("database_name", Name, nullable=False),
    sa.Column("name", Name, nullable=False),
    sa.Index("dq_tables_by_name", "name"),
    **TABLE_OPTIONS,
)

reports = sa.Table(
    "dq_reports",
    metadata,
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
    sa.Index("dq_reports_by_status", "status", "checked_at"),
    sa.Index("dq_reports_by_run", "dag_id", "run_id"),
    **TABLE_OPTIONS,
)

results = sa.Table(
    "dq_results",
    metadata,
    sa.Column("report_id", Key, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("rule", Name, nullable=False),
    sa.Column("strength", sa.String(8), nullable=False),
    sa.Column("status", sa.String(16), nullable=False),
    # `Result.to_dict()` without its SQL. Text, because a JSON column may round long numbers.
    sa.Column("body", LongText, nullable=False),
    sa.Column("query_positions", LongText, nullable=False),
    **TABLE_OPTIONS,
)

# Apart from the results, since hundreds of them may share one long query.
queries = sa.Table(
    "dq_queries",
    metadata,
    sa.Column("report_id", Key, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("statement", LongText, nullable=False),
    **TABLE_OPTIONS,
)

measurements = sa.Table(
    "dq_measurements",
    metadata,
    sa.Column("series", Key, primary_key=True),
    sa.Column("cycle", sa.String(300), primary_key=True),
    sa.Column("table_id", Key, nullable=False),
    sa.Column("partition_key", Name, nullable=False),
    sa.Column("cycle_start", WallClock, nullable=False),
    sa.Column("data", LongText, nullable=False),
    # NULL for an earlier partition that was measured only to serve as a baseline.
    sa.Column("report_id", Key),
    sa.Index("dq_measurements_by_start", "series", "cycle_start"),
    **TABLE_OPTIONS,
)
