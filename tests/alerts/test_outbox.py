"""Who is told what, and when again."""

from datetime import UTC, date, datetime, timedelta

import pytest

from airflow_dq_provider.alerts.alert import AlertContext
from airflow_dq_provider.alerts.notices import health_notice
from airflow_dq_provider.alerts.outbox import enqueue_notice
from airflow_dq_provider.store.alerts import report_deliveries
from tests.alerts.samples import announce, notifier_for, report, result, subscription, waiting

pytestmark = pytest.mark.usefixtures("unpaced")


@pytest.fixture
def tell(robot, store):
    """Stores a report, and returns the messages that it caused."""

    def tell(its_report, *subscriptions, **options):
        before = len(robot.texts)
        announce(notifier_for(robot.connection), store, its_report, *subscriptions or [subscription(robot, **options)])
        return robot.texts[before:]

    return tell


def after(**time):
    return datetime(2026, 1, 3, tzinfo=UTC) + timedelta(**time)


def test_the_message_links_to_the_result_page_and_its_delivery_is_recorded(tell, store):
    red = report()
    assert f"https://airflow.example.com/af/data-quality/results/{red.id}" in tell(red)[0]
    with store.read() as connection:
        (delivery,) = report_deliveries(connection, red.id)
    assert (bool(delivery.sent_at), delivery.attempts, delivery.sent_with) == (True, 1, 1)


def test_a_pass_and_a_missing_baseline_tell_nobody_by_default(tell):
    assert tell(report(result(status="pass"), result("drop", "no_baseline"))) == []


def test_when_selects_categories(tell):
    (text,) = tell(report(result("a", strength="weak"), result("b", "error")), when=["strong_error"])
    assert ("• a" in text, "• b" in text) == (False, True)


def test_two_subscriptions_share_one_message_and_mention_only_for_their_own(tell, robot):
    both = subscription(robot, when=["strong_red"], at_all=True), subscription(robot)
    assert len(tell(report(result(status="orange")), *both)) == len(tell(report(day="20260103"), *both)) == 1
    assert [message["at"]["isAtAll"] for message in robot.messages] == [False, True]


def test_a_finding_is_repeated_only_after_repeat_after_and_never_by_a_retry(tell):
    assert tell(report(checked_at=after()))
    assert not tell(report(run="second", checked_at=after(minutes=59)))
    assert not tell(report(checked_at=after(hours=5)))
    assert tell(report(run="third", checked_at=after(minutes=61)))
    assert tell(report(run="fourth", checked_at=after(minutes=72)), repeat_after="10min")


def test_a_worse_finding_or_another_partition_is_sent_at_once(tell):
    assert tell(report(result(status="orange")))
    assert tell(report())
    assert not tell(report(result(status="orange")))
    assert tell(report(day="20260103"))


def test_recovery_is_announced_once_and_mentions_nobody(tell, robot):
    tell(report(), at_all=True)
    assert not tell(report(result(status="pass"), task="another_gate"))
    assert "Recovered: ods.orders dt=20260102" in tell(report(result(status="pass")), at_all=True)[0]
    assert not robot.messages[-1]["at"]["isAtAll"]
    assert not tell(report(result(status="pass")))
    assert tell(report())


def test_a_partial_recovery_does_not_read_as_clear(tell):
    tell(report(result("a"), result("b")))
    assert "still blocked" in tell(report(result("a", "pass"), result("b")))[0]


def test_a_transaction_that_fails_leaves_no_alert(robot, store):
    with pytest.raises(KeyError), notifier_for(robot.connection).storing(store, report(), [subscription(robot)]):
        raise KeyError
    assert (robot.texts, waiting(store)) == ([], [])


def test_impact_is_named(robot, store):
    context = AlertContext(
        downstream_tables=("dws.sales",), downstream_dags=("bi",), owners=("finance",), red_upstream_tables=("raw.log",)
    )
    announce(notifier_for(robot.connection, impact=lambda *_: context), store, report(), subscription(robot))
    for line in ("tables: dws.sales", "DAGs: bi", "affected: finance", "red: raw.log"):
        assert line in robot.texts[0]


def test_a_fault_in_finding_the_impact_costs_only_the_impact(robot, store):
    announce(notifier_for(robot.connection, impact=lambda *_: 1 / 0), store, report(), subscription(robot))
    assert "Blocked" in robot.texts[0]


def test_a_notice_is_sent_once(robot, store):
    notice = health_notice(date(2026, 1, 2), falls=[("ods.orders", 90, 71.5)], fixes=[])
    for _ in range(2):
        notifier_for(robot.connection).tell(store, notice, [subscription(robot)])
    assert robot.texts == ["[Data quality] Table health on 2026-01-02\nFell from 90.0 to 71.5: ods.orders"]


def test_a_digest_that_could_score_nothing_does_not_use_up_the_day(robot, store):
    for unreachable in (["ods in warehouse"], ["ods in warehouse"], []):
        notice = health_notice(date(2026, 1, 2), falls=[], fixes=[], unreachable=unreachable)
        with store.write() as connection:
            enqueue_notice(connection, notice, [subscription(robot)])
    assert len(waiting(store)) == 2
