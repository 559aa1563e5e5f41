"""The DAGs of monitors that have a schedule."""

# ruff: noqa: F811

from datetime import UTC, datetime

import pytest
from airflow.sdk.exceptions import AirflowFailException
from airflow.serialization.serialized_objects import DagSerialization

from airflow_dq_provider.integration.schedules import PROBLEMS_DAG_ID, monitor_dags
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.operators import quality_asset
from tests.gates import run_task, state_of, stored_reports, warehouse  # noqa: F401
from tests.integration.binding import RULES, bind, rules  # noqa: F401

SCHEDULE = 'schedule: "0 3 * * *"\ntimezone: Asia/Shanghai\n'
GOOD, RED = (RULES.format(column=column) + SCHEDULE for column in ("id", "region"))


def test_a_monitor_runs_at_its_time_in_its_zone(rules, bind, warehouse):
    (rules / "orders.yaml").write_text(GOOD)
    [(dag_id, dag)] = monitor_dags(tags={"sales"}).items()
    assert (dag_id, dag.tags, dag.catchup, dag.is_paused_upon_creation) == (
        "dq_monitor.orders",
        {"sales"},
        False,
        False,
    )
    timetable = DagSerialization.from_dict(DagSerialization.to_dict(bind(dag))).timetable
    fired = timetable._get_next(datetime(2026, 1, 2, tzinfo=UTC))
    assert fired == datetime(2026, 1, 2, 19, tzinfo=UTC)
    run_task(dag.get_task("check"), run_after=fired)
    assert state_of("dt=20260102").is_clear()


def test_each_monitor_of_a_file_runs_and_publishes_alone(rules, warehouse):
    copy = RED.replace("orders", "copy") + "publish: true\n"
    (rules / "orders.yaml").write_text("---".join([GOOD, copy, RED, RULES.format(column="gone")]))
    gates = {dag_id: dag.get_task("check") for dag_id, dag in monitor_dags().items()}
    assert {dag_id: gate.outlets for dag_id, gate in gates.items()} == {
        "dq_monitor.orders": [],
        "dq_monitor.orders.copy": [quality_asset("warehouse", "copy")],
        "dq_monitor.orders.-2": [],
    }
    run_task(gates["dq_monitor.orders"])
    assert len(stored_reports()) == 1
    with pytest.raises(AirflowFailException, match="orders dt=20260102 is blocked"):
        run_task(gates["dq_monitor.orders.-2"])


def test_any_file_name_gives_a_valid_id(rules):
    (rules / "ods").mkdir()
    for name in ("ods/orders.yaml", "订单 (新)..yml", "x" * 240 + ".yaml"):
        (rules / name).write_text(GOOD)
    (rules / "off.yaml").write_text(GOOD.replace("column: id", "column: id\n    enabled: false"))
    assert set(monitor_dags()) == {
        "dq_monitor.ods.orders",
        "dq_monitor.订单.新.orders",
        f"dq_monitor.{'x' * 110}.orders",
    }


def test_a_broken_rule_fails_the_gate(rules, warehouse):
    (rules / "orders.yaml").write_text(GOOD.replace("null_count", "nul_count"))
    with pytest.raises(AirflowFailException, match="unknown check 'nul_count'"):
        run_task(monitor_dags()["dq_monitor.orders"].get_task("check"))


def test_a_file_that_cannot_be_read_fails_a_dag_and_stops_no_other(rules):
    (rules / "orders.yaml").write_text(GOOD)
    (rules / "sales.yaml").write_text(GOOD + "where: [")
    dags = monitor_dags()
    assert set(dags) == {"dq_monitor.orders", PROBLEMS_DAG_ID}
    with pytest.raises(AirflowFailException, match=r"sales\.yaml:\d+: this is not valid YAML"):
        dags[PROBLEMS_DAG_ID].get_task("report").python_callable()


def test_a_running_task_loads_only_its_own_file(rules, monkeypatch):
    for name in ("orders", "sales"):
        (rules / f"{name}.yaml").write_text(GOOD)
    monkeypatch.setenv("_AIRFLOW_PARSING_CONTEXT_DAG_ID", "dq_monitor.sales.orders")
    assert set(monitor_dags()) == {"dq_monitor.sales.orders"}


def test_a_file_that_changes_under_its_task_does_not_pass(rules, warehouse):
    (rules / "orders.yaml").write_text(RED)
    gate = monitor_dags()["dq_monitor.orders"].get_task("check")
    (rules / "orders.yaml").write_text(GOOD.replace("orders", "copy"))
    with pytest.raises(AirflowFailException, match="has changed"):
        run_task(gate)


def test_the_rules_folder(monkeypatch, tmp_path):
    assert monitor_dags() == {}
    monkeypatch.setenv("AIRFLOW__DATA_QUALITY__RULES_FOLDER", str(tmp_path / "gone"))
    with pytest.raises(UsageError, match="is not a folder"):
        monitor_dags()
