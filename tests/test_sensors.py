import asyncio
import json
from contextlib import suppress
from datetime import timedelta

import pytest
from airflow.sdk import DAG
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException, TaskDeferred

from airflow_dq_provider.integration.gates.wait import QualityGateTrigger
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.partition_range import members
from airflow_dq_provider.operators import NullCheckOperator
from airflow_dq_provider.sensors import QualityGateSensor
from tests.gates import FIRED, ON_ORDERS, context_of, prepare, run_task, warehouse

__all__ = ["warehouse"]
pytestmark = pytest.mark.usefixtures("warehouse")


def check(column="id", partition="dt=20260102", **run):
    place = ON_ORDERS | {"partition": partition}
    with suppress(AirflowFailException):
        run_task(NullCheckOperator(task_id="gate", dag=DAG("pipeline"), column=column, **place), **run)


def sensor(**arguments):
    task = QualityGateSensor(task_id="wait", dag=DAG("consumer"), poke_interval=0.01, **ON_ORDERS | arguments)
    context = context_of(task)
    return prepare(task, context), context


def is_open(**arguments):
    task, context = sensor(**arguments)
    return task.poke(context)


def test_it_opens_only_for_a_partition_that_was_checked_and_does_not_block():
    assert not is_open()
    check(partition="dt=20260101")
    assert not is_open()
    check("region")
    assert not is_open()
    check()
    assert is_open()
    assert is_open(table="MAIN.ORDERS", partition="dt={{ '20260102' }}")


def test_it_can_fail_on_a_block_and_says_why():
    assert not is_open(on_blocked="fail")
    check("region")
    with pytest.raises(AirflowFailException, match=r"dt=20260102 is blocked: pipeline\.gate blocks on '.*region"):
        is_open(on_blocked="fail")
    task, context = sensor(on_blocked="fail", deferrable=True, soft_fail=True)
    with pytest.raises(AirflowSkipException):
        task.execute(context)


def test_a_range_needs_all_its_parts_or_a_check_of_the_whole_and_no_failure_in_either():
    both = {"partition": "dt=$[yyyymmdd-2]..$[yyyymmdd-1]"}
    check()
    assert not is_open(**both)
    check(partition="dt=20260101")
    assert is_open(**both)
    check("region", **both)
    assert not is_open(**both)
    check(**both)
    check("region")
    assert not is_open(**both)


def test_a_check_of_a_whole_range_clears_it():
    check(partition="dt=20260101..20260102")
    assert is_open(partition="dt=20260101..20260102")
    assert not is_open()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("hh=08..10", ["hh=08", "hh=09", "hh=10"]),
        ("hh=9..10/r=cn", ["hh=9/r=cn", "hh=10/r=cn"]),
        ("dt=20240228..20240301", ["dt=20240228", "dt=20240229", "dt=20240301"]),
        ("dt=2025-12-31..2026-01-01", ["dt=2025-12-31", "dt=2026-01-01"]),
        ("m=202512..202602", ["m=202512", "m=202601", "m=202602"]),
        ("h=2025123123..2026010100", ["h=2025123123", "h=2026010100"]),
        ("r=a..c", []),
        ("dt=20260101", []),
    ],
)
def test_the_parts_of_a_range(text, expected):
    assert [str(part) for part in members(Partition.parse(text))] == expected


@pytest.mark.parametrize(
    ("partition", "message"), [("n=1..999999999999", "more than 10,000"), ("hh=23..00", "ends before")]
)
def test_a_range_that_is_endless_or_reversed_fails(partition, message):
    with pytest.raises((AirflowFailException, UsageError), match=message):
        is_open(partition=partition, since=FIRED)


@pytest.mark.parametrize("since", [timedelta(hours=6), "$[yyyy-mm-dd]", "2026-01-03T00:00Z", FIRED])
def test_yesterdays_pass_of_a_whole_table_does_not_count(since):
    check(partition=None, run_after=FIRED - timedelta(days=1))
    assert not is_open(partition=None, since=since)
    check(partition=None)
    assert is_open(partition=None, since=since)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"partition": None}, "a whole table needs since="),
        ({"partition": "region=cn"}, "region=cn, which holds no date, needs since="),
        ({"partition": "dt=*"}, "needs since="),
        ({"since": "lately"}, "not a time"),
        ({"on_blocked": "skip"}, "'wait' or 'fail'"),
        ({"partition": "dt"}, "partition"),
    ],
)
def test_bad_arguments_are_refused_when_the_dag_is_parsed(arguments, message):
    with pytest.raises(UsageError, match=message):
        sensor(**arguments)


def test_an_old_pass_does_not_clear_a_partition_without_a_date():
    check(partition="region=cn", run_after=FIRED - timedelta(days=1))
    with pytest.raises(AirflowFailException, match="needs since="):
        is_open(partition="region={{ 'cn' }}")
    assert not is_open(partition="region=cn", since=timedelta(hours=6))


def test_inputs_of_passes_over_the_table_in_default_args():
    task = QualityGateSensor(task_id="wait", dag=DAG("consumer", default_args=ON_ORDERS), inputs_of="read")
    assert (task.conn_id, task.table, task.partition) == (None, None, None)


def test_it_waits_while_the_store_is_down(monkeypatch, tmp_path):
    check()
    monkeypatch.setenv("AIRFLOW__DATA_QUALITY__STORE_URL", f"sqlite:///{tmp_path}/warehouse.db/store.db")
    assert not is_open(on_blocked="fail")


def test_a_deferred_sensor_looks_again_when_it_wakes():
    task, context = sensor(deferrable=True)
    with pytest.raises(TaskDeferred) as deferred:
        task.execute(context)
    _, arguments = deferred.value.trigger.serialize()

    async def wait():
        firing = asyncio.ensure_future(anext(QualityGateTrigger(**json.loads(json.dumps(arguments))).run()))
        await asyncio.to_thread(check, "region")
        assert not (await asyncio.wait([firing], timeout=0.2))[0]
        await asyncio.to_thread(check)
        return (await firing).payload

    event = asyncio.run(wait())
    task.execute_complete(context, event, **deferred.value.kwargs)
    check("region")
    with pytest.raises(TaskDeferred) as again:
        task.execute_complete(context, event, **deferred.value.kwargs)
    assert again.value.timeout < deferred.value.timeout
