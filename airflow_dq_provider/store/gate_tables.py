"""Tables for the state of gates, for releases, and for deadlines."""

import sqlalchemy as sa

from airflow_dq_provider.store.columns import TABLE_OPTIONS, Instant, Key, LongText, Name, metadata

gate_states = sa.Table(
    "dq_gate_states",
    metadata,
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

releases = sa.Table(
    "dq_releases",
    metadata,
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

missed_deadlines = sa.Table(
    "dq_missed_deadlines",
    metadata,
    sa.Column("table_id", Key, primary_key=True),
    sa.Column("partition_key", Name, primary_key=True),
    sa.Column("due", Instant, nullable=False),
    sa.Column("since", Instant),
    **TABLE_OPTIONS,
)

# How far the watchdog has judged each monitor's deadlines.
watches = sa.Table(
    "dq_deadline_watches",
    metadata,
    sa.Column("id", Key, primary_key=True),
    sa.Column("watched_until", Instant, nullable=False),
    **TABLE_OPTIONS,
)
