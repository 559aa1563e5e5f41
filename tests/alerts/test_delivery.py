import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest

from airflow_dq_provider.alerts import delivery
from airflow_dq_provider.alerts.endpoint import Endpoint
from airflow_dq_provider.alerts.notifier import Notifier
from airflow_dq_provider.model.errors import StoreError
from airflow_dq_provider.store.alerts import Destination, load_turns, save_turns
from airflow_dq_provider.store.database import Store
from tests.alerts.receivers import DingTalk, Slack
from tests.alerts.samples import announce, notifier_for, report, subscription, waiting
from tests.alerts.storm import announce_reds
from tests.servers.process import HOST, free_port
from tests.waiting import PATIENCE, wait_for


@pytest.fixture
def store(store_url):
    """Each test's own, since a delivery that was given up may still write to it."""
    with closing(Store(store_url)) as store:
        yield store


def let_a_minute_pass(store):
    """For the destination `robot`."""
    robot = Destination("dingtalk", "robot")
    with store.write() as connection:
        turns = load_turns(connection, robot, lock=True)
        times = {name: getattr(turns, name) - timedelta(minutes=1) for name in ("rested_at", "held_until", "retry_at")}
        save_turns(connection, robot, replace(turns, **times))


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


def test_the_next_gate_sends_what_an_earlier_one_could_not(robot, store):
    down = robot.connection | {"host": f"http://{HOST}:{free_port()}"}
    announce(notifier_for(down), store, report(), subscription(robot))
    assert "refused" in waiting(store)[0].last_error

    let_a_minute_pass(store)
    announce(notifier_for(robot.connection), store, report(day="20260103"))
    assert "dt=20260102" in robot.texts[0]


@pytest.mark.parametrize("fault", ["hang", "drip"])
def test_a_receiver_that_never_answers_is_given_up_and_its_alert_arrives_later(robot, store, fault):
    with DingTalk() as stuck:
        stuck.fault = fault
        notifier = notifier_for(stuck.connection)
        announce(notifier.queueing(), store, report(), subscription(stuck))
        notifier.deliver(store, 1.5)
        assert len(waiting(store)) == 1

    let_a_minute_pass(store)
    notifier_for(robot.connection).deliver(store, PATIENCE, retry_now=True)
    assert (len(robot.texts), waiting(store)) == (1, [])


def test_receivers_that_hang_are_waited_for_side_by_side_and_hold_up_no_other(robot, store, monkeypatch):
    monkeypatch.setattr(delivery, "_LONGEST_SEND", 2 * PATIENCE)
    with ThreadPoolExecutor(1) as thread, DingTalk() as hanging, DingTalk() as dripping:
        hanging.fault, dripping.fault = "hang", "drip"
        robots = {"hanging": hanging, "dripping": dripping, "well": robot}
        notifier = Notifier(lambda conn_id: Endpoint(**robots[conn_id].connection))
        announce(notifier.queueing(), store, report(), *(subscription(robot, conn_id=name) for name in robots))
        delivering = thread.submit(notifier.deliver, store, 2 * PATIENCE)
        wait_for(lambda: robot.texts and hanging.requests and dripping.requests, "all three to be sent to")
        assert not delivering.done()
    assert sorted(left.destination.conn_id for left in waiting(store)) == ["dripping", "hanging"]


def test_a_gate_gives_its_alerts_less_than_15_seconds():
    assert delivery.SECONDS < 15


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


def alerts_in(text):
    return len(re.findall(r"dt=\d+", text)) + sum(map(int, re.findall(r"Not listed.*: (\d+) red", text)))


def test_a_storm_from_parallel_processes_is_folded_and_accounted_for(robot, store, store_url):
    assert waiting(store) == []
    with ProcessPoolExecutor(4, multiprocessing.get_context("spawn")) as pool:
        days = [range(start, start + 50) for start in range(0, 200, 50)]
        list(pool.map(announce_reds, [store_url] * 4, [robot.connection] * 4, days))
    # On a starved machine a task may run out of time, and then the watchdog sends the rest.
    notifier_for(robot.connection).deliver(store, PATIENCE, retry_now=True)

    # A sender that is too slow to record its success is repeated, by a fuller message that starts with the same alert.
    texts = {re.search(r"dt=\d+", text)[0]: text for text in sorted(robot.texts, key=alerts_in)}.values()
    listed = [day for text in texts for day in re.findall(r"dt=(\d+)", text)]
    assert (len(set(listed)), sum(map(alerts_in, texts))) == (len(listed), 200)
    assert (robot.refusals, waiting(store)) == ([], [])


def test_the_pace_is_inside_every_services_limit():
    def most_in(seconds):
        return delivery.BURST + timedelta(seconds=seconds) // delivery.INTERVAL

    assert most_in(60) < 20
    assert most_in(5) < 5
