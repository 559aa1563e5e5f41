from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from airflow_dq_provider import run_checks
from airflow_dq_provider.api import open_store
from airflow_dq_provider.model.report import Attempt, Gate
from airflow_dq_provider.store.reports import save_report

ROWS, NO_NULLS = {"check": "row_count"}, {"check": "null_count", "column": "id"}


def store_as_a_gate(site, monitor, at, checked_at):
    [report] = run_checks(monitor, url=site.url, at=at, trial=True).reports
    with closing(open_store()) as store, store.write() as connection:
        save_report(connection, replace(report, checked_at=checked_at, attempt=Attempt(Gate("etl", "gate"), "run", 1)))


def test_rules_count_from_files_and_from_operators(sqlite):
    sqlite.sql(*(f"CREATE TABLE {name} AS SELECT 1 AS id" for name in ("filed", "disabled", "gated", "bare")))
    sqlite.monitor("filed", rules=[ROWS, NO_NULLS])
    sqlite.monitor("disabled", rules=[ROWS, NO_NULLS | {"enabled": False}])
    store_as_a_gate(sqlite, {"table": "gated", "rules": [NO_NULLS]}, sqlite.now, sqlite.now)
    sqlite.score()
    assert sqlite.values("table_rules") == {"filed": 1, "disabled": 1, "gated": 0, "bare": 0}
    assert sqlite.values("column_rules") == {"filed": 1, "disabled": 0, "gated": 1, "bare": 0}
    # A rule that has not run has not passed.
    assert set(sqlite.values("table_sla").values()) == {None}
    assert sqlite.values("column_sla") == {"filed": None, "disabled": None, "gated": 1, "bare": None}


def test_the_share_of_rules_triggered_in_the_latest_cycle(sqlite):
    sqlite.sql("CREATE TABLE t AS SELECT NULL AS id, 1 AS amount")
    misspelt, fine = NO_NULLS | {"column": "nothing"}, NO_NULLS | {"column": "amount"}
    sqlite.monitor("t", rules=[ROWS, ROWS | {"orange": "value < 2"}, NO_NULLS, misspelt, fine])
    sqlite.check("t", days_ago=1)
    sqlite.score()
    assert (sqlite.values("table_sla"), sqlite.values("column_sla")) == ({"t": 0.5}, {"t": pytest.approx(1 / 3)})

    sqlite.sql("UPDATE t SET id = 1", "INSERT INTO t VALUES (2, 2)", "ALTER TABLE t ADD COLUMN 'nothing' DEFAULT 1")
    sqlite.check("t")
    sqlite.score()
    assert (sqlite.values("table_sla"), sqlite.values("column_sla")) == ({"t": 1}, {"t": 1})
    assert sqlite.score(days_ago=0.5).values("table_sla") == {"t": 0.5}


def test_timeliness(sqlite):
    sqlite.now = datetime(2026, 3, 10, 18, tzinfo=UTC)
    # Hours after midnight at which each day's gate passed. The deadline is 06:00.
    passes = {"punctual": {9: 5, 10: 6}, "late": {6: 5, 7: 12, 9: 54}, "unchecked": {}}
    for name, days in passes.items():
        sqlite.sql(f"CREATE TABLE {name} (dt TEXT)", *(f"INSERT INTO {name} VALUES ('202603{day:02}')" for day in days))
        file = sqlite.monitor(name, partition="dt=$[yyyymmdd]", ready_by="06:00", rules=[ROWS])
        for day, hours in days.items():
            midnight = datetime(2026, 3, day, tzinfo=UTC)
            store_as_a_gate(sqlite, file, midnight, midnight + timedelta(hours=hours))
    blocked = datetime(2026, 3, 8, tzinfo=UTC)
    store_as_a_gate(sqlite, sqlite.rules / "late.yaml", blocked, blocked)
    sqlite.sql("CREATE TABLE by_dag (id INT)", "CREATE TABLE unwatched (id INT)")
    sqlite.task("load", "INSERT INTO by_dag VALUES (1)", has_deadline=True)

    sqlite.score(days_ago=0)
    assert sqlite.values("timeliness_monitored") == dict.fromkeys([*passes, "by_dag"], 1) | {"unwatched": 0}
    # On time, 6 hours late, blocked, two days late, and 12 hours overdue so far.
    late = pytest.approx((1 + 0.75 + 0 + 0 + 0.5) / 5)
    expected = {"punctual": 1, "late": late, "unchecked": None, "by_dag": None, "unwatched": None}
    assert sqlite.values("timeliness_sla") == expected


def test_an_earlier_pass_does_not_make_an_unpartitioned_table_ready(sqlite):
    sqlite.now = datetime(2026, 3, 10, 3, 45, tzinfo=UTC)
    sqlite.sql("CREATE TABLE t AS SELECT 1 AS id")
    file = sqlite.monitor("t", cycle="0 * * * *", ready_by="+30min", rules=[ROWS])
    for hour in (1, 3):
        at = sqlite.now.replace(hour=hour, minute=0)
        store_as_a_gate(sqlite, file, at, at + timedelta(minutes=15))
    # The cycle of 02:00 was made good by the next one's check, 45 minutes late.
    assert sqlite.score(days_ago=0).values("timeliness_sla") == {"t": (1 + 0.25 + 1) / 3}
