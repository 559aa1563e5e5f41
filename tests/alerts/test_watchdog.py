from dataclasses import replace
from datetime import UTC, datetime

import pytest

from airflow_dq_provider.alerts.watchdog import watch_table
from airflow_dq_provider.checks.monitors import build_monitor
from airflow_dq_provider.model.assignment import Assignment, Roster
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.store.deadlines import late_partitions
from airflow_dq_provider.store.gate_tables import releases
from airflow_dq_provider.store.gates import begin_gate, complete_gate
from airflow_dq_provider.store.releases import release_partition
from airflow_dq_provider.store.reports import save_report
from tests.alerts.receivers import DingTalk
from tests.alerts.samples import notifier_for, report, result, subscription

TABLE = report().table


def january(day, hour, minute=0):
    return datetime(2026, 1, day, hour, minute, tzinfo=UTC)


@pytest.fixture
def look(store, unpaced):
    """Runs the watchdog at a time, and returns what the robot got."""
    with DingTalk() as robot:

        def look(now, when=("late",), **keys):
            usual = {"table": "ods.orders", "partition": "dt=$[yyyymmdd-1]", "timezone": "UTC", "ready_by": "06:00"}
            notify = [subscription(robot, when=when)]
            monitor = build_monitor({**usual, **keys, "notify": notify, "rules": [{"check": "row_count"}]})
            notifier, before = notifier_for(robot.connection), len(robot.texts)
            watch_table(store, notifier, TABLE, [monitor], now)
            notifier.deliver(store)
            return "\n".join(robot.texts[before:])

        yield look


@pytest.fixture
def gate(store):
    """Runs a gate, which stays pending without a status."""

    def run(status, partition="dt=20260102", at=january(3, 2), ended=None, dag="daily"):  # noqa: B008
        found = report(result(status=status or "pass"), dag=dag)
        found = replace(found, partition=Partition.parse(partition), scheduled_at=at, checked_at=ended or at)
        run = {"dag_id": dag, "run_id": "first", "run_after": at}
        assignment = Assignment(table=TABLE, partition=found.partition, cycle=found.cycle, scheduled_at=at, **run)
        with store.write() as connection:
            ticket = begin_gate(connection, assignment, found.attempt.gate, Roster())
            if status:
                save_report(connection, found)
                complete_gate(connection, found, ticket)

    return run


def test_a_producer_that_never_started_is_late_once_and_recovers_once(look, gate, store):
    gate("pass", "dt=20260101", january(2, 2))
    assert look(january(3, 5, 59)) == ""
    assert look(january(3, 6)).splitlines() == [
        "[Data quality] Late: ods.orders dt=20260102",
        "Not clear by 2026-01-03 06:00 UTC",
        "No gate has reported on it",
        f"Details: https://airflow.example.com/af/data-quality/tables/{TABLE.id}",
    ]
    assert look(january(3, 6, 5)) == ""
    with store.read() as connection:
        assert [entry.due for entry in late_partitions(connection)] == [january(3, 6)]

    gate("pass")
    assert "Now clear, after its deadline: ods.orders dt=20260102" in look(january(3, 7))
    assert look(january(3, 8)) == ""


@pytest.mark.parametrize(("status", "reason"), [("red", "Blocked by: daily.gate"), (None, "Waiting for: daily.gate")])
def test_the_alert_names_the_gate(look, gate, status, reason):
    gate(status)
    assert reason in look(january(3, 6, 1))


def test_a_partition_that_was_clear_in_time_is_not_late_when_it_is_rewritten(look, gate):
    gate("pass")
    assert look(january(3, 6, 1)) == ""
    gate(None)
    assert look(january(3, 9)) == ""


@pytest.mark.parametrize("partition", ["dt=20260102", ""])
@pytest.mark.parametrize(
    ("earlier", "reason"), [([], "Waiting for: daily.gate"), (["pass", "red"], "Blocked by: daily")]
)
def test_a_partition_that_clears_just_after_its_deadline_was_late(look, gate, store, partition, earlier, reason):
    keys = {} if partition else {"partition": None}
    for minute, status in enumerate(earlier):
        gate(status, partition, ended=january(3, 5, minute))
    gate("pass", partition, ended=january(3, 6, 2))
    text = look(january(3, 6, 5), **keys)
    assert text.index("Late: ods.orders") < text.index("Now clear")
    assert reason in text
    assert look(january(3, 6, 10), **keys) == ""
    with store.read() as connection:
        assert late_partitions(connection) == []


def test_a_check_after_the_deadline_does_not_make_late_what_was_clear_in_time(look, gate):
    gate("pass")
    gate("pass", ended=january(3, 6, 2))
    gate(None, at=january(3, 6, 3), dag="audit")
    assert look(january(3, 6, 5)) == ""


@pytest.mark.parametrize(("released_at", "is_late"), [(january(3, 5), False), (january(3, 6, 2), True)])
def test_a_release_counts_from_when_it_was_given(look, gate, store, released_at, is_late):
    gate("red")
    with store.write() as connection:
        release_partition(connection, TABLE, report().partition, by="on-call", reason="known")
        connection.execute(releases.update().values(released_at=released_at))
    assert ("Late:" in look(january(3, 6, 5))) == is_late


def test_yesterdays_pass_does_not_clear_a_whole_table(look, gate):
    gate("pass", "", january(2, 2))
    assert "Late: ods.orders" in look(january(3, 6), partition=None)
    assert look(january(3, 7), partition=None) == ""
    gate("pass", "", january(3, 2))
    assert "Now clear" in look(january(3, 8), partition=None)


def test_a_new_deadline_starts_with_its_latest_cycle_and_a_pause_is_caught_up(look):
    hourly = {"partition": "dt=$[yyyymmdd]/hh=$[hh24]", "cycle": "0 * * * *", "ready_by": "+20min"}
    assert look(january(3, 6, 30), **hourly).count("Late:") == 1
    text = look(january(3, 9, 30), **hourly)
    assert "3 late" in text
    assert all(f"hh=0{hour}" in text for hour in (7, 8, 9))


def test_late_goes_only_to_those_who_ask(look):
    assert look(january(3, 7), when=["strong_red"]) == ""
