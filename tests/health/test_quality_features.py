from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from airflow_dq_provider import run_checks
from airflow_dq_provider.api import open_store
from airflow_dq_provider.model.assignment import Assignment, Roster
from airflow_dq_provider.model.report import Attempt, Gate
from airflow_dq_provider.store.gate_tables import releases
from airflow_dq_provider.store.gates import begin_gate, complete_gate
from airflow_dq_provider.store.releases import release_partition
from airflow_dq_provider.store.reports import save_report

ROWS, NO_NULLS = {"check": "row_count"}, {"check": "null_count", "column": "id"}
GATE = Gate("etl", "gate")


def store_as_a_gate(site, monitor, at, checked_at, gate=GATE, beside=()):
    """`beside` are the other gates of its DAG."""
    [report] = run_checks(monitor, url=site.url, at=at, trial=True).reports
    report = replace(report, checked_at=checked_at, attempt=Attempt(gate, str(at), 1))
    place = {name: getattr(report, name) for name in ("table", "partition", "cycle", "scheduled_at")}
    assignment = Assignment(**place, dag_id=gate.dag_id, run_id=str(at), run_after=at)
    with closing(open_store()) as store, store.write() as connection:
        ticket = begin_gate(connection, assignment, gate, Roster(gates=frozenset({gate, *beside})))
        save_report(connection, report)
        complete_gate(connection, report, ticket)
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

    def check(name, hour):
        beside = [Gate("etl", "never_ends")] * (name == "half_checked")
        store_as_a_gate(sqlite, sqlite.rules / f"{name}.yaml", midnight, midnight.replace(hour=hour), beside=beside)

    for name in ("spoilt_before", "spoilt_after", "half_checked"):
        sqlite.sql(f"CREATE TABLE {name} AS SELECT '20260310' AS dt")
        sqlite.monitor(name, partition="dt=$[yyyymmdd]", ready_by="06:00", rules=[ROWS])
        check(name, 4)
    for name, hour in {"spoilt_before": 5, "spoilt_after": 7}.items():
        sqlite.sql(f"DELETE FROM {name}")
        check(name, hour)
    sqlite.sql("INSERT INTO spoilt_before VALUES ('20260310')")
    check("spoilt_before", 12)
    expected = {"spoilt_before": 0.75, "spoilt_after": 1, "half_checked": 0.5}
    assert sqlite.score(days_ago=0).values("timeliness_sla") == expected


def test_a_cycle_is_judged_by_the_gates_that_the_watchdog_counts(sqlite):
    sqlite.now, midnight = datetime(2026, 3, 10, 18, tzinfo=UTC), datetime(2026, 3, 10, tzinfo=UTC)
    sqlite.sql("CREATE TABLE audited AS SELECT '20260310' AS dt", "CREATE TABLE renamed (dt TEXT)")
    audited, renamed = (
        sqlite.monitor(name, partition="dt=$[yyyymmdd]", ready_by="06:00", rules=[ROWS])
        for name in ("audited", "renamed")
    )
    store_as_a_gate(sqlite, audited, midnight, midnight.replace(hour=4))
    store_as_a_gate(sqlite, audited, midnight.replace(hour=9), midnight.replace(hour=9), Gate("audit", "gate"))
    assert store_as_a_gate(sqlite, renamed, midnight, midnight.replace(hour=4)).blocked
    sqlite.sql("INSERT INTO renamed VALUES ('20260310')")
    store_as_a_gate(sqlite, renamed, midnight, midnight.replace(hour=12), Gate("etl", "new_name"))
    assert sqlite.score(days_ago=0).values("timeliness_sla") == {"audited": 1, "renamed": 0.75}


@pytest.mark.parametrize("partition", [{"partition": "dt=$[yyyymmdd]"}, {}])
def test_a_released_cycle_is_ready_from_its_release(sqlite, partition):
    sqlite.now, midnight = datetime(2026, 3, 11, 18, tzinfo=UTC), datetime(2026, 3, 10, tzinfo=UTC)
    sqlite.sql("CREATE TABLE t (dt TEXT)")
    file = sqlite.monitor("t", ready_by="06:00", rules=[ROWS], **partition)
    report = store_as_a_gate(sqlite, file, midnight, midnight)
    with closing(open_store()) as store, store.write() as connection:
        release_partition(connection, report.table, report.partition, by="on-call", reason="known")
        connection.execute(releases.update().values(released_at=midnight.replace(hour=12)))
    # The release says nothing of the next day, which is 12 hours overdue.
    assert sqlite.score(days_ago=0).values("timeliness_sla") == {"t": (0.75 + 0.5) / 2}


def test_an_operators_partition_counts_as_a_rule_files_does(sqlite):
    sqlite.sql("CREATE TABLE daily (dt TEXT)", "CREATE TABLE whole (dt TEXT)")
    for monitor in ({"table": "daily", "partition": "dt=$[yyyymmdd]"}, {"table": "whole"}):
        store_as_a_gate(sqlite, monitor | {"rules": [ROWS]}, sqlite.now, sqlite.now)
    assert sqlite.score().values("partitioned") == {"daily": 1, "whole": 0}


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
