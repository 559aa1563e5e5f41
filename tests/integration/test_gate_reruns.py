"""Retries, clears, releases and several DAG runs on one partition."""

from contextlib import closing
from datetime import timedelta
from types import SimpleNamespace

import pytest
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG, task_group
from airflow.serialization.serialized_objects import DagSerialization

from airflow_dq_provider import runner
from airflow_dq_provider.api import open_store
from airflow_dq_provider.integration.gates.resume import _with_downstream
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.operators import DataQualityOperator, NullCheckOperator, RowCountOperator
from airflow_dq_provider.store.releases import release_partition
from airflow_dq_provider.store.result_tables import measurements
from tests.gates import FIRED, ORDERS, new_dag, state_of, stored_reports, warehouse
from tests.integration.binding import work
from tests.integration.listening import Listened, ask
from tests.integration.test_gate_roster import NEXT_RUN, awaited, outcome

__all__ = ["warehouse"]
pytestmark = pytest.mark.usefixtures("warehouse")

REPAIR = "UPDATE orders SET region = 'cn'"
MONITOR = "{{conn_id: warehouse, table: orders, partition: 'dt=$[yyyymmdd-1]', {}, rules: [{}]}}\n"
FILLED = "{check: null_count, column: region, name: filled}"


def gate_on(column="region", **options):
    return NullCheckOperator(task_id="gate", dag=new_dag(), column=column, **options)


def release():
    with closing(open_store()) as store, store.write() as connection:
        release_partition(connection, ORDERS, Partition.parse("dt=20260102"), by="on-call", reason="known")


def history():
    return [(report.attempt.try_number, report.status) for report in stored_reports()]


@pytest.fixture
def during_the_check(monkeypatch):
    """Runs a function once, after a gate has read the table and before it stores what it found."""
    check = runner.check_monitor

    def arrange(interruption):
        def check_and_be_interrupted(*arguments, **options):
            monkeypatch.setattr(runner, "check_monitor", check)
            checked = check(*arguments, **options)
            interruption()
            return checked

        monkeypatch.setattr(runner, "check_monitor", check_and_be_interrupted)

    return arrange


def test_a_retry_adds_a_report_only_if_a_verdict_changed_and_a_clear_always_does(warehouse):
    gate = gate_on()
    outcome(gate)
    outcome(gate, try_number=2)
    assert history() == [(2, "red")]
    warehouse(REPAIR)
    outcome(gate, try_number=3)
    assert history() == [(3, "pass"), (2, "red")]
    outcome(gate, try_number=4, first_try=4)
    outcome(gate, try_number=5, first_try=4)
    assert history() == [(5, "pass"), (3, "pass"), (2, "red")]


def test_a_retry_stays_under_the_release_of_the_report_that_it_replaces():
    gate = gate_on()
    outcome(gate)
    release()
    assert outcome(gate, try_number=2) == "passed"
    assert state_of().release.report_ids == tuple(report.id for report in stored_reports())


def test_releasing_an_error_does_not_accept_the_red_that_it_hid(warehouse):
    gate = gate_on()
    warehouse("ALTER TABLE orders RENAME TO away")
    assert outcome(gate) == "failed"
    release()
    assert outcome(gate, try_number=2, first_try=2) == "passed"
    warehouse("ALTER TABLE away RENAME TO orders")
    assert (outcome(gate, try_number=3, first_try=3), state_of().standing()) == ("failed", "blocked")


@pytest.mark.parametrize(("released", "then", "expected"), [(1, 2, "failed"), (2, 1, "passed")])
def test_releasing_an_orange_does_not_accept_a_red(warehouse, released, then, expected):
    gate = gate_on(orange="value > 0", red="value > 1", block_on=["strong_red", "strong_orange"])
    warehouse(f"UPDATE orders SET region = iif(id <= {released}, NULL, 'cn')")
    outcome(gate)
    release()
    warehouse(f"UPDATE orders SET region = iif(id <= {then}, NULL, 'cn')")
    assert outcome(gate, try_number=2, first_try=2) == expected


def test_releasing_a_rule_does_not_accept_its_namesake_in_another_monitor(warehouse, tmp_path):
    file = tmp_path / "orders.yaml"
    file.write_text("---\n".join(MONITOR.format(f"where: id = {number}", FILLED) for number in (2, 3)))
    gate = DataQualityOperator(task_id="gate", dag=new_dag(), rules=file)
    outcome(gate)
    release()
    warehouse("UPDATE orders SET region = NULL")
    assert outcome(gate, try_number=2, first_try=2) == "failed"
    assert state_of().gates[0].rules == ("filled", "filled #2")


def test_an_overtaken_report_is_neither_the_last_word_nor_a_baseline(warehouse, during_the_check):
    gate = gate_on("id", strength="weak")
    during_the_check(lambda: (warehouse("UPDATE orders SET id = NULL"), outcome(gate, **NEXT_RUN)))
    assert outcome(gate) == "failed"
    last = max(stored_reports(), key=lambda report: report.checked_at)
    assert (last.attempt.run_id, last.status) == ("second", "red")
    assert [row.report_id for row in ask(lambda connection: connection.execute(measurements.select()).all())] == [
        last.id
    ]


def test_a_gate_does_not_pass_what_another_runs_producer_is_still_writing():
    with new_dag():
        load = SQLExecuteQueryOperator(task_id="load", sql="SELECT 1")
        load >> (gate := RowCountOperator(task_id="gate", publish=True))
    Listened(load).succeed()
    writing = Listened(load, **NEXT_RUN)
    assert (outcome(gate), state_of().standing()) == ("retry", "pending")
    writing.succeed()
    assert (outcome(gate, try_number=2), state_of().standing()) == ("published", "clear")


def test_a_gate_that_began_while_the_store_was_down_checks_again(warehouse, during_the_check, tmp_path):
    (store := tmp_path / "store.db").mkdir()
    during_the_check(lambda: (store.rmdir(), warehouse("UPDATE orders SET id = NULL")))
    assert (outcome(gate_on("id")), history()) == ("failed", [(1, "red")])


def test_an_older_run_with_fewer_map_indexes_does_not_hide_a_newer_runs_failure():
    def run(*columns):
        with new_dag():
            first = RowCountOperator(task_id="first")
            first >> (mapped := NullCheckOperator.partial(task_id="gate").expand(column=list(columns)))
        return first, mapped

    first, mapped = run("id", "region")
    outcome(first, **NEXT_RUN)
    assert [outcome(mapped, map_index=index, **NEXT_RUN) for index in (0, 1)] == ["passed", "failed"]
    first, mapped = run("id")
    assert (outcome(first), outcome(mapped, map_index=0), awaited()) == ("passed", "passed", ["gate[1]"])


def test_yesterdays_run_on_a_whole_table_does_not_lift_todays_block():
    with new_dag():
        rows = RowCountOperator(task_id="rows", partition=None)
        filled = NullCheckOperator(task_id="filled", partition=None, column="region", where="dt = '$[yyyymmdd-1]'")
    assert (outcome(rows), outcome(filled)) == ("passed", "failed")
    assert outcome(filled, run_id="yesterday", run_after=FIRED - timedelta(days=1)) == "passed"
    assert not state_of("").is_clear(since=FIRED)


@pytest.mark.parametrize("place", [{}, {"conn_id": None, "table": None, "partition": None}])
def test_a_map_index_whose_rule_file_broke_still_blocks(tmp_path, place):
    good, red = tmp_path / "good.yaml", tmp_path / "red.yaml"
    good.write_text(MONITOR.format("where: id = 1", FILLED))
    red.write_text(MONITOR.format("where: id = 2", FILLED))
    gate = DataQualityOperator.partial(task_id="gate", dag=new_dag(), **place).expand(rules=[str(good), str(red)])
    assert [outcome(gate, map_index=index) for index in (0, 1)] == ["passed", "failed"]
    red.write_text("table: [")
    assert (outcome(gate, map_index=0, try_number=2), awaited()) == ("passed", ["gate[1]"])


@pytest.mark.parametrize(("hours", "standing"), [(1, "pending"), (24, "clear")])
def test_a_later_run_with_broken_rules_withdraws_the_pass_of_the_partition_that_it_shares(tmp_path, hours, standing):
    file = tmp_path / "orders.yaml"
    file.write_text(MONITOR.format("where: id = 1", FILLED))
    gate = DataQualityOperator(task_id="gate", dag=DAG("pipeline"), rules=file)
    assert outcome(gate) == "passed"
    file.write_text("table: [")
    assert outcome(gate, run_id="later", run_after=FIRED + timedelta(hours=hours)) == "failed"
    assert state_of().standing() == standing


def test_a_gate_whose_rule_file_never_loaded_is_awaited_where_its_arguments_say():
    with new_dag():
        plain = RowCountOperator(task_id="plain")
        DataQualityOperator(task_id="file", rules="missing.yaml")
    assert (outcome(plain), awaited()) == ("passed", ["file"])


def test_resuming_one_index_of_a_mapped_group_leaves_the_others_work_alone():
    @task_group
    def group(column):
        NullCheckOperator(task_id="gate", column=column) >> work("export")

    with new_dag() as dag:
        group.expand(column=["id", "region"]) >> work("report")
    places = [(f"group.{name}", index) for name in ("gate", "export") for index in (0, 1)] + [("report", -1)]
    instances = [SimpleNamespace(task_id=task_id, map_index=index) for task_id, index in places]
    cleared = _with_downstream(DagSerialization.from_dict(DagSerialization.to_dict(dag)), [instances[1]], instances)
    assert [(one.task_id, one.map_index) for one in cleared] == [("group.gate", 1), ("group.export", 1), ("report", -1)]
