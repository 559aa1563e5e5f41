"""The outbox of alerts."""

import sqlalchemy as sa
from alembic import op

from airflow_dq_provider.store.columns import TABLE_OPTIONS, Instant, Key, LongText, Name

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "dq_alerts",
        sa.Column("id", Key, primary_key=True),
        sa.Column("destination_id", Key, nullable=False),
        sa.Column("channel", sa.String(16), nullable=False),
        sa.Column("conn_id", Name, nullable=False),
        sa.Column("recipients", LongText, nullable=False),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("report_id", Key),
        sa.Column("body", LongText, nullable=False),
        sa.Column("created_at", Instant, nullable=False),
        sa.Column("sent_at", Instant),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("last_error", LongText),
        sa.Column("sent_with", sa.Integer),
        sa.Index("dq_alerts_by_state", "sent_at", "destination_id", "created_at"),
        sa.Index("dq_alerts_by_report", "report_id"),
        **TABLE_OPTIONS,
    )
    op.create_table(
        "dq_alert_destinations",
        sa.Column("id", Key, primary_key=True),
        sa.Column("rested_at", Instant, nullable=False),
        sa.Column("held_until", Instant, nullable=False),
        sa.Column("retry_at", Instant, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        **TABLE_OPTIONS,
    )
    op.create_table(
        "dq_alert_announcements",
        sa.Column("subject", Key, primary_key=True),
        sa.Column("rule", Key, primary_key=True),
        sa.Column("gravity", sa.Integer, nullable=False),
        sa.Column("run_id", Name),
        sa.Column("announced_at", Instant, nullable=False),
        **TABLE_OPTIONS,
    )
    op.create_table(
        "dq_deadline_watches",
        sa.Column("id", Key, primary_key=True),
        sa.Column("watched_until", Instant, nullable=False),
        **TABLE_OPTIONS,
    )
