from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pendulum
import pytest
from airflow.sdk import CronTriggerTimetable
from airflow.sdk.exceptions import AirflowFailException

from airflow_dq_provider.integration.gates.scheduled_time import scheduled_times
from airflow_dq_provider.operators import NullCheckOperator, RowCountOperator, quality_asset
from tests.gates import FIRED, context_of, dag_run, new_dag, run_task, state_of, warehouse

__all__ = ["warehouse"]

ASSET = quality_asset("warehouse", "orders")
EARLIER = FIRED - timedelta(days=1)


def event(time, uri=ASSET.uri):
    return SimpleNamespace(asset=SimpleNamespace(uri=uri), extra={"scheduled_at": str(time)})


def triggered_by(*events, **fields):
    return {"run_type": "asset_triggered", "consumed_asset_events": events, **fields}


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        ({"logical_date": EARLIER}, [FIRED]),
        ({"run_type": "backfill", "logical_date": EARLIER}, [FIRED]),
        ({"partition_key": "2020-01-01", "partition_date": EARLIER}, [FIRED]),
        ({"run_type": "manual", "logical_date": EARLIER}, [EARLIER]),
        ({"run_type": "operator_triggered", "logical_date": EARLIER}, [EARLIER]),
        ({"run_type": "manual"}, [FIRED]),
        (triggered_by(event(FIRED), event(EARLIER), event(FIRED)), [EARLIER, FIRED]),
        (triggered_by(event(EARLIER, uri="s3://bucket/orders")), [FIRED]),
        (triggered_by(partition_key="anything", partition_date=EARLIER), [EARLIER]),
        (triggered_by(partition_key="2025-12-30T02:00:00"), [datetime(2025, 12, 30, 2)]),
        (triggered_by(partition_key="cn"), [FIRED]),
    ],
)
def test_the_scheduled_time_under_each_kind_of_run(run, expected):
    assert scheduled_times({"dag_run": dag_run(**run)}) == expected


@pytest.mark.parametrize(
    ("dag", "gate", "partition"),
    [
        ({}, {}, "dt=20260101"),
        ({"start_date": pendulum.datetime(2026, 1, 1, tz="Asia/Shanghai")}, {}, "dt=20260102"),
        ({"schedule": CronTriggerTimetable("0 2 * * *", timezone="Asia/Shanghai")}, {}, "dt=20260102"),
        ({}, {"timezone": "Asia/Shanghai"}, "dt=20260102"),
        ({}, {"timezone": "America/New_York", "at": "{{ dag_run.conf.day }}"}, "dt=20260102"),
    ],
)
def test_the_partition_is_resolved_in_the_monitors_zone_or_else_the_dags(warehouse, dag, gate, partition):
    task = RowCountOperator(task_id="gate", dag=new_dag(**dag), **gate)
    document = run_task(task, run_after=datetime(2026, 1, 2, 18, tzinfo=UTC), conf={"day": "2026-01-03"})
    assert document["results"][0]["partition"] == partition


def test_several_events_check_each_partition_once_and_pass_them_all_on(warehouse):
    events = triggered_by(event(EARLIER), event(FIRED), event(FIRED + timedelta(hours=1)))
    gate = RowCountOperator(task_id="gate", dag=new_dag(), publish=True)
    context = context_of(gate, **events)

    assert [result["value"] for result in run_task(gate, context)["results"]] == [1, 3]
    emitted = SimpleNamespace(asset=ASSET, extra=context["outlet_events"][ASSET].extra)
    assert emitted.extra["partition"] == "dt=20260102"
    assert scheduled_times({"dag_run": dag_run(**triggered_by(emitted))}) == [EARLIER, FIRED + timedelta(hours=1)]


def test_one_red_partition_among_several_fails_the_gate_and_the_rest_are_checked(warehouse):
    warehouse("UPDATE orders SET id = NULL WHERE dt = '20260101'")
    gate = NullCheckOperator(task_id="gate", dag=new_dag(), column="id")
    with pytest.raises(AirflowFailException, match="dt=20260101 is blocked"):
        run_task(gate, **triggered_by(event(EARLIER), event(FIRED)))
    assert (state_of("dt=20260101").standing(), state_of().standing()) == ("blocked", "clear")


def test_an_event_made_wrongly_by_hand_is_refused(warehouse):
    with pytest.raises(AirflowFailException, match="bad scheduled_at"):
        run_task(RowCountOperator(task_id="gate", dag=new_dag()), **triggered_by(event("yesterday")))
