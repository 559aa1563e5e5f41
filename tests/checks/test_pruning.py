"""The engines' own plans show that every query reads only the partitions that it needs."""

import re
from datetime import date, datetime

import pytest

from airflow_dq_provider import run_checks
from tests.engines import make_engine

pytestmark = pytest.mark.engine
DAYS = [date(2026, 1, day) for day in (1, 2, 5, 8, 9)]


def data_queries(engine, table, queries):
    rules = [
        {"check": "row_count", "baseline": ["1d", "7d"], "red": "drop > 5%"},
        {"check": "null_count", "column": "a", "where": "a = 1 OR b = 'x'"},
        {"check": "duplicate_count", "columns": ["a", "b"]},
        {"check": "cross_table_diff", "keys": "a", "other": {"table": table, "partition": "dt=$[yyyy-mm-dd-1]"}},
    ]
    monitor = {"table": table, "partition": "dt=$[yyyy-mm-dd]", "rules": rules}
    results = run_checks(monitor, url=engine.url, at=datetime(2026, 1, 9), trial=True).results
    assert {result.status for result in results} == {"pass"}
    return [*queries, *(result.rows_sql for result in results if result.rows_sql)]


def test_postgres(request, queries):
    engine = make_engine("postgres", request)
    table = f"{engine.make_schema()}.events"
    engine.run(f"CREATE TABLE {table} (a int, b text, dt date) PARTITION BY LIST (dt)")
    for day in DAYS:
        engine.run(f"CREATE TABLE {table}_day{day.day} PARTITION OF {table} FOR VALUES IN ('{day}')")
        engine.run(f"INSERT INTO {table} VALUES (1, 'x', '{day}')")
    plans = [str(engine.rows(f"EXPLAIN {sql}")) for sql in data_queries(engine, table, queries)]
    scanned = {"".join(sorted(set(re.findall(r"events_day(\d)", plan)))) for plan in plans}
    assert scanned == {"9", "8", "89", "28"}


def test_spark(request, queries):
    engine = make_engine("spark", request)
    table = engine.table({"a": "int", "b": "text", "dt": "text"}, [(1, "x", str(day)) for day in DAYS], ["dt"])
    for sql in data_queries(engine, table, queries):
        filters = re.findall(r"PartitionFilters: \[(.*?)\]", engine.rows(f"EXPLAIN FORMATTED {sql}")[0][0])
        assert filters
        assert all(re.search(r"dt#\d+ (= 2026-01-0[89]|IN \(2026-01-08,2026-01-02\))", found) for found in filters), sql
