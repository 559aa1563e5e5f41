import inspect
import subprocess
import sys

import pytest
from airflow.sdk import DAG, BaseOperator
from airflow.sdk.exceptions import AirflowFailException

from airflow_dq_provider import operators
from airflow_dq_provider.checks.kinds import KINDS
from airflow_dq_provider.integration.gates.arguments import RuleArguments, TaskArguments
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.operators import (
    CrossTableDiffOperator,
    CustomSQLOperator,
    DataQualityOperator,
    DuplicateCheckOperator,
    NullCheckOperator,
    RangeCheckOperator,
    RowCountOperator,
    quality_asset,
)
from tests.gates import FIRED, ON_ORDERS, context_of, new_dag, run_task, state_of, stored_reports, warehouse

__all__ = ["warehouse"]

RULE_FILE = "table: orders\nconn_id: warehouse\npartition: dt=$[yyyymmdd-1]\nrules:\n  - check: row_count\n"


@pytest.mark.parametrize(
    ("kind", "arguments", "value"),
    [
        (RowCountOperator, {"where": "amount > 10"}, 2),
        (NullCheckOperator, {"column": "region", "red": "value > 50%"}, 1),
        (DuplicateCheckOperator, {"columns": ["dt"], "expect": "value < 3"}, 2),
        (RangeCheckOperator, {"column": "amount", "min": 0, "max": 15, "strength": "weak"}, 2),
        (CrossTableDiffOperator, {"other": {"table": "copy"}}, 0),
        (CustomSQLOperator, {"sql": "SELECT SUM(amount) FROM ${tableName}", "expect": "value > 0"}, 65),
        (DataQualityOperator, {"rules": [{"check": "max", "column": "amount", "expect": "value < 99"}]}, 30),
    ],
)
def test_each_operator_measures_stores_and_returns_its_report(warehouse, kind, arguments, value):
    document = run_task(kind(task_id="gate", dag=new_dag(), **arguments))

    [report] = stored_reports()
    assert [result["value"] for result in document["results"]] == [value] == [report.results[0].value]
    assert (document["blocked"], document["report_ids"]) == (False, [report.id])
    assert state_of().is_clear()


def test_a_red_gate_stores_and_pushes_before_it_fails_for_good(warehouse):
    gate = NullCheckOperator(task_id="gate", dag=new_dag(), column="region", name="region filled")
    context = context_of(gate)

    with pytest.raises(AirflowFailException, match="orders dt=20260102 is blocked: 'region filled' is red: 1 of 3"):
        run_task(gate, context)

    assert context["ti"].pushed["return_value"]["blocked"] is True
    assert [report.blocked for report in stored_reports()] == [True]
    assert state_of().standing() == "blocked"


def test_execute_needs_no_dag_run_and_then_leaves_gates_alone(warehouse):
    assert (
        RowCountOperator(task_id="gate", at=FIRED, timezone="UTC", **ON_ORDERS).execute({})["results"][0]["value"] == 3
    )
    with pytest.raises(AirflowFailException, match="is blocked"):
        NullCheckOperator(task_id="gate", at=FIRED, timezone="UTC", column="region", **ON_ORDERS).execute({})
    assert state_of().gates == ()


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        (NullCheckOperator, {}, "column"),
        (NullCheckOperator, {"column": "a", "red": "valu > 1"}, "valu"),
        (NullCheckOperator, {"column": "a", "red": "value >", "table": "{{ params.t }}"}, "red"),
        (RowCountOperator, {"partition": "dt=$[yyyyqq]"}, "yyyyqq"),
        (RowCountOperator, {"block_on": ["strong_rad"]}, "strong_red"),
        (RowCountOperator, {"at": "tomorrow"}, "not a time"),
        (RowCountOperator, {"table": None}, "table"),
        (RowCountOperator, {"publish": True, "table": "{{ params.t }}"}, "publish needs conn_id and table as plain"),
        (CustomSQLOperator, {"sql": "DELETE FROM orders", "expect": "value = 0"}, "sql"),
        (DataQualityOperator, {"rules": []}, "one rule or more"),
        (DataQualityOperator, {"rules": [{"check": "row_cuont"}]}, "row_count"),
        (DataQualityOperator, {"rules": "orders.yaml", "timezone": "Asia/Shanghi"}, "Shanghi"),
    ],
)
def test_bad_arguments_are_refused_when_the_dag_is_parsed(kind, arguments, message):
    with pytest.raises(UsageError, match=f"(?s)task 'gate': .*{message}"):
        kind(task_id="gate", dag=new_dag(), **arguments)


def test_parsing_needs_no_connection_store_or_rule_file(tmp_path):
    with new_dag():
        gate = RangeCheckOperator(
            task_id="a", table="{{ params.t }}", column="x", min="{{ ds }}", where="a = '{{ ds }}'"
        )
        DataQualityOperator(task_id="b", rules="not_there_yet.yaml")
        DataQualityOperator(task_id="c", rules=[{"template": "shared"}])
    assert gate.table == "{{ params.t }}"
    assert list(tmp_path.iterdir()) == []


def test_importing_the_operators_loads_no_heavy_library():
    code = """
import sys
from airflow.sdk import DAG, BaseOperator, BaseSensorOperator
before = set(sys.modules)
import airflow_dq_provider.operators, airflow_dq_provider.sensors
print("added:", *set(sys.modules) - before)
"""
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    added = set(output.partition("added:")[2].split())
    assert "airflow_dq_provider.operators" in added
    assert not added & {"sqlglot", "sqlalchemy", "alembic", "networkx", "fastapi", "airflow_dq_provider.rules"}


def test_retries_are_two_unless_the_task_or_its_dag_says_otherwise():
    with new_dag():
        assert RowCountOperator(task_id="a").retries == 2
        assert RowCountOperator(task_id="b", retries=0).retries == 0
        assert NullCheckOperator.partial(task_id="c").expand(column=["id"]).retries == 2
    assert RowCountOperator(task_id="d", dag=DAG("d", default_args={"retries": 5, **ON_ORDERS})).retries == 5


@pytest.mark.parametrize("name", [name for name in operators.__all__ if hasattr(getattr(operators, name), "check")])
def test_every_key_of_a_check_is_a_typed_argument(name):
    kind = getattr(operators, name)
    typed = {*inspect.signature(kind.__init__).parameters, *RuleArguments.__annotations__}
    assert set(KINDS[kind.check].model_fields) - typed == {"check", "enabled"}


def test_every_argument_of_a_task_is_typed():
    assert set(inspect.signature(BaseOperator.__init__).parameters) - set(TaskArguments.__annotations__) == {
        "self",
        "kwargs",
        "sla",
    }


def test_a_rule_file_is_read_when_the_gate_runs_and_arguments_replace_its_keys(warehouse, tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW__DATA_QUALITY__RULES_FOLDER", str(tmp_path))
    with DAG("pipeline"):
        gate = DataQualityOperator(task_id="gate", rules="orders.yaml")
        earlier = DataQualityOperator(task_id="earlier", rules=tmp_path / "orders.yaml", partition="dt=$[yyyymmdd-2]")

    with pytest.raises(AirflowFailException, match=r"orders\.yaml: no such file"):
        run_task(gate)
    (tmp_path / "orders.yaml").write_text(RULE_FILE + "    enabled: false\n")
    with pytest.raises(AirflowFailException, match="no enabled rule"):
        run_task(gate)
    (tmp_path / "orders.yaml").write_text(RULE_FILE)
    assert [run_task(task)["results"][0]["value"] for task in (gate, earlier)] == [3, 1]


def test_a_later_monitor_in_a_file_cannot_hide_an_earlier_failure_on_its_partition(warehouse, tmp_path):
    failing = RULE_FILE.replace("row_count", "null_count\n    column: region")
    (tmp_path / "orders.yaml").write_text(f"{failing}---\n{RULE_FILE}---\n{RULE_FILE}")

    with pytest.raises(AirflowFailException):
        run_task(DataQualityOperator(task_id="gate", dag=DAG("pipeline"), rules=tmp_path / "orders.yaml"))
    assert state_of().standing() == "blocked"


def test_only_a_publishing_gate_has_the_asset(tmp_path):
    (tmp_path / "orders.yaml").write_text("publish: true\n" + RULE_FILE)
    asset = quality_asset("warehouse", "ORDERS")
    with new_dag():
        assert RowCountOperator(task_id="a").outlets == []
        assert RowCountOperator(task_id="b", publish=True).outlets == [asset]
        assert RowCountOperator.partial(task_id="c", publish=True).expand(at=["2026-01-02"]).outlets == [asset]
    assert DataQualityOperator(task_id="d", rules=tmp_path / "orders.yaml").outlets == [asset]
    assert DataQualityOperator(task_id="e", rules=tmp_path / "orders.yaml", publish=False).outlets == []
    assert len({quality_asset("a", "b/c"), quality_asset("a", "订单"), quality_asset("A", "订单")}) == 3


@pytest.mark.parametrize(
    ("executor", "pod", "refused"),
    [
        ("LocalExecutor", "", None),
        ("CeleryExecutor", "", "CeleryExecutor"),
        ("LocalExecutor,far:a.b.EdgeExecutor", "", "EdgeExecutor"),
        ("LocalExecutor", "True", "KubernetesExecutor"),
    ],
)
def test_the_default_store_is_refused_where_workers_share_no_disk(
    warehouse, monkeypatch, tmp_path, executor, pod, refused
):
    monkeypatch.setenv("AIRFLOW__CORE__EXECUTOR", executor)
    monkeypatch.setenv("AIRFLOW_IS_K8S_EXECUTOR_POD", pod)
    gate = RowCountOperator(task_id="gate", dag=new_dag())
    assert run_task(gate)["blocked"] is False  # a store that was chosen is taken to be shared

    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    monkeypatch.setenv("AIRFLOW__DATA_QUALITY__STORE_URL", f"sqlite:///{tmp_path}/dq.db")
    if refused:
        with pytest.raises(AirflowFailException, match=rf"workers of {refused}: set \[data_quality\] store_url"):
            run_task(gate)
    else:
        run_task(gate)
    assert (tmp_path / "dq.db").exists() is not bool(refused)
