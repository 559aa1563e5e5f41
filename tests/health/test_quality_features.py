from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from airflow_dq_provider import run_checks
from airflow_dq_provider.api import open_store
from airflow_dq_provider.model.assignment import Assignment, Roster
from airflow_dq_provider.model.report import Attempt, Gate
from airflow_dq_provider.store.gates import begin_gate
from airflow_dq_provider.store.reports import save_report

ROWS, NO_NULLS = {"check": "row_count"}, {"check": "null_count", "column": "id"}
GATE = Gate("etl", "gate")


def store_as_a_gate(site, monitor, at, checked_at, gate=GATE):
    [report] = run_checks(monitor, url=site.url, at=at, trial=True).reports
    with closing(open_store()) as store, store.write() as connection:
        save_report(connection, replace(report, checked_at=checked_at, attempt=Attempt(gate, "run", 1)))
    return report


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


@pytest.mark.parametrize("other", [Gate("etl", "other"), Gate("etl", "gate", 1), None])
def test_a_pass_does_not_hide_anothers_red_of_the_same_name(sqlite, other):
    sqlite.sql("CREATE TABLE t AS SELECT 1 AS id")
    store_as_a_gate(sqlite, {"table": "t", "rules": [ROWS | {"red": "value < 2"}]}, sqlite.ago(0.1), sqlite.ago(0.1))
    lenient = sqlite.monitor("t", rules=[ROWS])
    if other:
        store_as_a_gate(sqlite, lenient, sqlite.ago(0.1), sqlite.now, other)
    else:
        sqlite.check("t")
    assert sqlite.score().values("table_sla") == {"t": 0.5}
    assert sqlite.evidence("t", "table_sla").endswith(
        f"triggered in the latest cycle, on {sqlite.ago(0.1 * bool(other)):%Y-%m-%d}"
    )


def test_a_rule_without_a_baseline_has_not_passed(sqlite):
    sqlite.sql("CREATE TABLE t AS SELECT 1 AS id")
    sqlite.monitor("t", rules=[ROWS | {"red": "drop > 10%"}])
    assert sqlite.check("t").results[0].status == "no_baseline"
    assert sqlite.score().values("table_sla") == {"t": None}


def test_a_cycle_is_ready_as_it_stood_at_its_deadline(sqlite):
    sqlite.now, midnight = datetime(2026, 3, 10, 18, tzinfo=UTC), datetime(2026, 3, 10, tzinfo=UTC)
    reports = {}

    def check(name, hour):
        reports[name] = store_as_a_gate(sqlite, sqlite.rules / f"{name}.yaml", midnight, midnight.replace(hour=hour))

    for name in ("spoilt_before", "spoilt_after", "half_checked"):
        sqlite.sql(f"CREATE TABLE {name} AS SELECT '20260310' AS dt")
        sqlite.monitor(name, partition="dt=$[yyyymmdd]", ready_by="06:00", rules=[ROWS])
        check(name, 4)
    for name, hour in {"spoilt_before": 5, "spoilt_after": 7}.items():
        sqlite.sql(f"DELETE FROM {name}")
        check(name, hour)
    sqlite.sql("INSERT INTO spoilt_before VALUES ('20260310')")
    check("spoilt_before", 12)
    place = {name: getattr(reports["half_checked"], name) for name in ("table", "partition", "cycle", "scheduled_at")}
    assignment = Assignment(**place, dag_id="etl", run_id="run", run_after=midnight)
    with closing(open_store()) as store, store.write() as connection:
        begin_gate(connection, assignment, Gate("etl", "never_ends"), Roster())
    expected = {"spoilt_before": 0.75, "spoilt_after": 1, "half_checked": 0.5}
    assert sqlite.score(days_ago=0).values("timeliness_sla") == expected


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
