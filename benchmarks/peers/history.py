"""Counts the scans of earlier partitions that a rule with 1, 7 and 30-day baselines makes."""

import os
import time
from datetime import timedelta

import psycopg

from airflow_dq_provider.api import run_checks
from benchmarks.peers.contestants.product import store_setting
from benchmarks.peers.data import DAYS
from benchmarks.peers.race import RaceError
from benchmarks.peers.rules import AT, TABLE

_FLUCTUATION = {"baseline": ["1d", "7d", "30d"], "red": "change > 50%"}
_MONITOR = {
    "table": f"daily.{TABLE}",
    "partition": "dt=$[yyyy-mm-dd-1]",
    "timezone": "UTC",
    "rules": [{"check": "row_count", **_FLUCTUATION}, {"check": "sum", "column": "price", **_FLUCTUATION}],
}
_SCANS = "SELECT relname, seq_scan + COALESCE(idx_scan, 0) FROM pg_stat_user_tables WHERE schemaname = 'daily'"
_CLIENTS = "SELECT FROM pg_stat_activity WHERE application_name = 'airflow-dq-provider'"


def scans_with_history(job):
    """Check each day in turn. Return the last run's scans of its own partition, and of the earlier ones."""
    os.environ.update(store_setting(job))
    with psycopg.connect(job.url, autocommit=True) as server:
        _partition_by_day(server, job.schema)
        for days_ago in range(DAYS - 1, 0, -1):
            run_checks(_MONITOR, url=job.url, at=AT - timedelta(days=days_ago))
        before = _scans(server)
        [report] = run_checks(_MONITOR, url=job.url, at=AT).reports
        scans = {table: count - before[table] for table, count in _scans(server).items()}
    if failed := [result.message for result in report.results if result.status != "pass"]:
        raise RaceError(f"the fluctuation rules did not pass: {failed}")
    own = scans.pop("ago_1")
    return own, sum(scans.values())


def _partition_by_day(server, schema):
    server.execute("DROP SCHEMA IF EXISTS daily CASCADE; CREATE SCHEMA daily")
    server.execute(f"CREATE TABLE daily.{TABLE} (LIKE {schema}.{TABLE}) PARTITION BY LIST (dt)")
    for days_ago in range(1, DAYS + 1):
        day = (AT - timedelta(days=days_ago)).date()
        server.execute(f"CREATE TABLE daily.ago_{days_ago} PARTITION OF daily.{TABLE} FOR VALUES IN ('{day}')")
    server.execute(f"INSERT INTO daily.{TABLE} SELECT * FROM {schema}.{TABLE}")


def _scans(server):
    # A backend reports its scans as it ends.
    while server.execute(_CLIENTS).fetchall():
        time.sleep(0.05)
    return dict(server.execute(_SCANS).fetchall())
