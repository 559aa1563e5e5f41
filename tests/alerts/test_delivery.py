import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta

import pytest

from airflow_dq_provider.alerts import delivery
from airflow_dq_provider.alerts.endpoint import Endpoint
from airflow_dq_provider.alerts.notifier import Notifier
from airflow_dq_provider.model.errors import StoreError
from airflow_dq_provider.store.database import Store
from tests.alerts.receivers import DingTalk, Slack
from tests.alerts.samples import announce, notifier_for, report, subscription, waiting
from tests.alerts.storm import announce_reds


@pytest.mark.parametrize("fault", ["drop", (502, "bad gateway"), (200, {"errcode": -1, "errmsg": "busy"})])
def test_a_failed_alert_waits_and_arrives_later(robot, store, fault):
    notifier = notifier_for(robot.connection)
    robot.fault = fault
    announce(notifier, store, report(), subscription(robot))
    (failed,) = waiting(store)
    assert (failed.attempts, bool(failed.last_error), robot.texts) == (1, True, [])

    robot.fault = None
    notifier.deliver(store, retry_now=True)
    assert (len(robot.texts), waiting(store)) == (1, [])


def test_the_next_gate_sends_what_an_earlier_one_could_not(store, monkeypatch, unpaced):
    monkeypatch.setattr(delivery, "FIRST_RETRY", timedelta(seconds=1.5))
    with DingTalk() as down:
        pass
    announce(notifier_for(down.connection), store, report(), subscription(down))
    assert "refused" in waiting(store)[0].last_error

    time.sleep(1.5)
    with DingTalk() as robot:
        announce(notifier_for(robot.connection), store, report(day="20260103"))
    assert "dt=20260102" in robot.texts[0]


def test_receivers_that_hang_cost_15_seconds_in_all_and_hold_up_no_other(store):
    with DingTalk() as hanging, DingTalk() as dripping, DingTalk() as well:
        hanging.fault, dripping.fault = "hang", "drip"
        robots = {"hanging": hanging, "dripping": dripping, "well": well}
        notifier = Notifier(lambda conn_id: Endpoint(**robots[conn_id].connection))
        with notifier.storing(store, report(), [subscription(well, conn_id=name) for name in robots]):
            start = time.monotonic()
        assert time.monotonic() - start < 15
        assert [len(robot.texts) for robot in robots.values()] == [0, 0, 1]

        hanging.fault = dripping.fault = None
        while waiting(store):
            notifier.deliver(store, retry_now=True)
        assert [len(robot.texts) for robot in robots.values()] == [1, 1, 1]


def test_retry_after_binds_everyone(store):
    with Slack() as slack:
        notifier = notifier_for(slack.connection)
        slack.fault = (429, "rate_limited", ("Retry-After", "120"))
        announce(notifier, store, report(), subscription(slack))
        slack.fault = None
        announce(notifier, store, report(day="20260103"), subscription(slack))
        notifier.deliver(store, retry_now=True)
    assert (slack.requests, len(waiting(store))) == (1, 2)


def test_a_short_retry_after_is_waited_out(store):
    with Slack() as slack:
        slack.limits, slack.too_fast = ((1, 1.9),), (429, "rate_limited", ("Retry-After", "2"))
        for day in ("20260102", "20260103"):
            announce(notifier_for(slack.connection), store, report(day=day), subscription(slack))
    assert len(slack.texts) == 2
    assert len(slack.refusals) <= 1


def test_content_that_the_service_refuses_is_counted_and_blocks_nothing(robot, store, monkeypatch):
    answer = robot.answer
    refusal = (200, {"errcode": 430102, "errmsg": "unsuitable text"})
    monkeypatch.setattr(robot, "answer", lambda request: refusal if b"ods.orders" in request.body else answer(request))
    announce(notifier_for(robot.connection), store, report(), subscription(robot))
    assert (robot.texts, waiting(store)) == (["[Data quality] Details left out: 1 red"], [])


def test_without_a_store_the_alert_goes_directly(robot, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StoreError):
        announce(
            notifier_for(robot.connection), Store(f"sqlite:///{tmp_path}/file/dq.db"), report(), subscription(robot)
        )
    (text,) = robot.texts
    assert "Blocked: ods.orders" in text
    assert "/results/" not in text


def test_a_storm_from_parallel_processes_is_folded_and_accounted_for(robot, store, store_url):
    assert waiting(store) == []
    with ProcessPoolExecutor(4, multiprocessing.get_context("spawn")) as pool:
        days = [range(start, start + 50) for start in range(0, 200, 50)]
        list(pool.map(announce_reds, [store_url] * 4, [robot.connection] * 4, days))
    # On a starved machine a task may run out of time, and then the watchdog sends the rest.
    notifier_for(robot.connection).deliver(store, 60)

    # A sender that is too slow to record its success is repeated, by a message that starts with the same alert.
    texts = {re.search(r"dt=\d+", text)[0]: text for text in robot.texts}.values()
    listed = [day for text in texts for day in re.findall(r"dt=(\d+)", text)]
    counted = [int(count) for text in texts for count in re.findall(r"Not listed.*: (\d+) red", text)]
    assert len(set(listed)) == len(listed) == 200 - sum(counted)
    assert (robot.refusals, waiting(store)) == ([], [])


def test_the_pace_is_inside_every_services_limit():
    def most_in(seconds):
        return delivery.BURST + timedelta(seconds=seconds) // delivery.INTERVAL

    assert most_in(60) < 20
    assert most_in(5) < 5
