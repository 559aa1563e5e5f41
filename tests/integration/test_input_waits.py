from contextlib import suppress
from datetime import timedelta

import pytest
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG
from airflow.sdk.exceptions import AirflowFailException, TaskDeferred

from airflow_dq_provider.integration.gates.wait import Wait, look
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.operators import NullCheckOperator, RowCountOperator
from airflow_dq_provider.sensors import QualityGateSensor
from tests.gates import FIRED, context_of, new_dag, prepare, run_task, warehouse  # noqa: F401
from tests.integration.listening import Listened

pytestmark = pytest.mark.usefixtures("warehouse")

DAY = timedelta(days=1)


def sensor_for(sql, **options):
    with DAG("consumer", params={"from": "orders"}):
        sensor = QualityGateSensor(task_id="wait", inputs_of="read", **options)
        sensor >> SQLExecuteQueryOperator(task_id="read", conn_id="warehouse", sql=sql)
    return sensor


def poke(sensor, **fields):
    context = context_of(sensor, **fields)
    return prepare(sensor, context).poke(context)


def check(*, is_good=True, at=FIRED, **options):
    gate = NullCheckOperator(task_id="gate", column="id" if is_good else "region", dag=new_dag(), **options)
    with suppress(AirflowFailException):
        run_task(gate, run_after=at, run_id=at.isoformat())


@pytest.fixture
def rules(tmp_path, monkeypatch):
    folder = tmp_path / "rules"
    folder.mkdir()
    monkeypatch.setenv("AIRFLOW__DATA_QUALITY__RULES_FOLDER", str(folder))
    text = "table: Orders\nconn_id: warehouse\npartition: dt=$[yyyymmdd-1]\nrules: [{check: row_count}]\n"
    (folder / "orders.yaml").write_text(text)
    return folder


def test_on_a_first_run_it_waits_for_this_cycle_of_an_input_with_a_rule_file(rules):
    sensor = sensor_for("INSERT INTO copy SELECT o.* FROM {{ params.from }} o JOIN unmonitored USING (id)")
    assert not poke(sensor)
    check(at=FIRED - DAY)
    assert not poke(sensor)
    check()
    assert poke(sensor)
    assert sensor.dag.get_task("read").sql.count("{{") == 1


def test_a_gate_in_another_dag_shows_how_the_partition_moves(rules):
    (rules / "orders.yaml").unlink()
    sensor = sensor_for("SELECT id FROM orders")
    check(at=FIRED - DAY)
    assert (poke(sensor, run_after=FIRED - DAY), poke(sensor)) == (True, False)
    check()
    assert poke(sensor)


def test_a_whole_table_has_to_be_checked_in_this_cycle():
    check(partition="NOTAPARTITIONTABLE", at=FIRED - DAY)
    assert not poke(sensor_for("SELECT id FROM orders"))
    assert poke(sensor_for("SELECT id FROM orders", since=2 * DAY))
    check(partition="NOTAPARTITIONTABLE", at=FIRED - timedelta(hours=1))
    assert poke(sensor_for("SELECT id FROM orders"))


def test_other_partitions_count_where_the_sql_reads_them(rules):
    tomorrow = FIRED + DAY
    check(is_good=False)
    check(at=tomorrow, on_empty="pass")
    conditions = ["dt = '20260103'", "dt >= '20260101'", "dt = '20260104'"]
    found = [poke(sensor_for(f"SELECT id FROM orders WHERE {where}"), run_after=tomorrow) for where in conditions]
    assert found == [True, False, False]


def test_further_upstream_only_a_known_block_counts(rules):
    sql = "INSERT INTO copy SELECT * FROM orders"
    Listened(SQLExecuteQueryOperator(task_id="copy", conn_id="warehouse", sql=sql, dag=DAG("middle"))).succeed()
    assert poke(sensor_for("SELECT id FROM copy"))
    check(is_good=False)
    assert not poke(sensor_for("SELECT id FROM copy"))
    with pytest.raises(AirflowFailException, match=r"main\.orders dt=20260102 is blocked"):
        poke(sensor_for("SELECT id FROM copy", on_blocked="fail"))


def test_a_python_task_has_the_inputs_of_its_last_run(rules):
    with DAG("consumer"):
        sensor = QualityGateSensor(task_id="wait", inputs_of="read")
        read = PythonOperator(
            task_id="read", python_callable=lambda: SqliteHook("warehouse").run("SELECT 1 FROM orders")
        )
    with pytest.raises(AirflowFailException, match="reads no table that is known"):
        poke(sensor)
    Listened(read).execute().succeed()
    assert not poke(sensor)


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT id FROM copy", r"none of main\.copy, nor anything upstream"),
        ("SELECT id FROM orders; SELECT FROM (((", "not all known"),
        ("SELECT id FROM {{ nothing }}", "cannot be rendered"),
    ],
)
def test_it_fails_where_it_could_only_guess(rules, sql, reason):
    with pytest.raises(AirflowFailException, match=reason):
        poke(sensor_for(sql))


def test_it_defers_and_a_store_that_is_down_clears_nothing(rules, monkeypatch):
    def deferred_waits():
        with pytest.raises(TaskDeferred) as deferred:
            run_task(sensor_for("SELECT id FROM orders", deferrable=True))
        return [Wait.from_json(wait) for wait in deferred.value.trigger.waits]

    waits = deferred_waits()
    assert not look(waits).is_clear
    run_task(RowCountOperator(task_id="gate", dag=new_dag()))
    assert look(waits).is_clear

    monkeypatch.setenv("AIRFLOW__DATA_QUALITY__STORE_URL", f"sqlite:///{rules / 'orders.yaml'}")
    assert not look(deferred_waits()).is_clear


@pytest.mark.parametrize(
    "options", [{}, {"inputs_of": "read", "table": "orders"}, {"inputs_of": "read", "partition": "dt=1"}]
)
def test_it_takes_a_table_or_a_task(options):
    with pytest.raises(UsageError, match="either table"):
        QualityGateSensor(task_id="wait", **options)
