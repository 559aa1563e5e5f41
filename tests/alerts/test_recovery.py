"""No message reads as all clear while something on its partition is still wrong."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from airflow_dq_provider.alerts.alert import AlertContext
from airflow_dq_provider.alerts.notices import late_notice, ready_notice
from airflow_dq_provider.alerts.outbox import enqueue_notice
from airflow_dq_provider.store.gates import complete_gate
from airflow_dq_provider.store.reports import save_report
from tests.alerts.samples import announce, begin, notifier_for, report, result, subscription, waiting

pytestmark = pytest.mark.usefixtures("unpaced")
PASS = result(status="pass")


@pytest.fixture
def gate(robot, store):
    """Runs a gate, and returns the title of the message that it caused."""

    def gate(its_report, ticket=None, sends_at_once=True, **options):
        ticket, before = ticket or begin(store, its_report), len(robot.texts)
        notifier = notifier_for(robot.connection).queueing()
        with notifier.storing(store, its_report, [subscription(robot, **options)]) as connection:
            save_report(connection, its_report)
            complete_gate(connection, its_report, ticket)
        if sends_at_once:
            notifier.deliver(store, 60)
        return "".join(text.removeprefix("[Data quality] ").partition(":")[0] for text in robot.texts[before:])

    return gate


@pytest.mark.parametrize("status", ["red", "orange", "error"])
def test_a_rule_that_fails_without_blocking(gate, robot, status):
    weak = result("weak", status, "weak")
    gate(report(result(), weak))
    assert gate(report(PASS, weak)) == "Partly recovered"
    assert "Rules not yet recovered in ods.orders dt=20260102: 1" in robot.texts[-1]
    assert gate(report(PASS, result("weak", "pass", "weak"))) == "Recovered"


def test_a_rule_that_was_red_and_now_has_no_baseline(gate):
    gate(report(result(), result("drop")))
    assert gate(report(PASS, result("drop", "no_baseline"))) == "Partly recovered"


def test_another_gate_that_blocks_even_if_it_tells_nobody(gate):
    gate(report())
    gate(report(dag="audit"), when=["late"])
    assert gate(report(PASS)) == "Partly recovered, still blocked"
    assert gate(report(result(status="orange"))) == "Blocked"


def test_another_red_gate_that_has_yet_to_run_again(gate, store):
    gate(report())
    gate(report(dag="audit"))
    ticket = begin(store, report(dag="audit"))
    assert gate(report(PASS)) == "Partly recovered"
    assert gate(report(PASS, dag="audit"), ticket) == "Recovered"


def test_a_rule_that_was_removed_does_not_hold_back_the_recovery(gate):
    gate(report())
    gate(report(result("since removed"), dag="audit"))
    assert gate(report(PASS, dag="audit")) == ""
    assert gate(report(PASS)) == "Recovered"


def test_the_pass_of_an_attempt_that_was_overtaken(gate, store):
    old_ticket = begin(store, report())
    gate(report(run="second"))
    assert gate(report(PASS), old_ticket) == ""
    assert gate(report(PASS, run="second")) == "Recovered"


def test_rules_of_one_name_recover_together_and_are_not_repeated(gate):
    assert gate(report(result(), result(status="orange"), PASS)) == "Blocked"
    assert [gate(report(result(), result(status="orange"), PASS)) for _ in range(2)] == ["", ""]
    assert gate(report(PASS, PASS, PASS)) == "Recovered"


def test_what_a_retry_finds_after_an_error_is_news(gate):
    assert gate(report(result(status="error"))) == "Blocked"
    assert gate(report(result(status="error"))) == ""
    assert gate(report(result(status="orange"))) == "Warning, not blocked"
    assert gate(report(result(status="orange"))) == ""


def test_a_digest_of_recoveries_says_which_are_partial(gate, robot):
    weak = result("weak", strength="weak")
    gate(report(result(), weak))
    gate(report(day="20260103"))
    gate(report(PASS, weak), sends_at_once=False)
    gate(report(PASS, day="20260103"))
    lines = [line for line in robot.texts[-1].splitlines() if "not yet recovered" in line]
    assert lines == ["Rules not yet recovered in ods.orders dt=20260102: 1"]


def test_folding_notices_keeps_the_order_of_each_tables_own(robot, store):
    def late(table):
        gates = {"blocked_gates": [], "awaited_gates": [], "context": AlertContext()}
        return late_notice(key=table, table=table, partition="", due=datetime.now(UTC), **gates)

    for notice in (late("users"), ready_notice(key="old", table="orders", partition=""), late("orders"), late("log")):
        with store.write() as connection:
            enqueue_notice(connection, notice, [subscription(robot)])
    notifier_for(robot.connection).deliver(store, 60)
    titles = [text.splitlines()[0].removeprefix("[Data quality] ") for text in robot.texts]
    assert titles == ["Digest of 2 notices: 2 late", "Now clear, after its deadline: orders", "Late: orders"]


def test_outside_gates_only_its_own_monitor_announces_a_recovery(robot, store):
    notifier = notifier_for(robot.connection).queueing()
    for monitor_id, its_result in [("north", result()), ("south", PASS), ("north", result())]:
        announce(notifier, store, replace(report(its_result), attempt=None, monitor_id=monitor_id), subscription(robot))
    assert len(waiting(store)) == 1
