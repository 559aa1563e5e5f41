"""Which gates of a DAG a partition waits for, and when it is published."""

from datetime import timedelta
from itertools import permutations

import pytest
from airflow.sdk import task_group
from airflow.sdk.exceptions import AirflowException, AirflowFailException

from airflow_dq_provider import runner
from airflow_dq_provider.operators import DataQualityOperator, NullCheckOperator, RowCountOperator, quality_asset
from tests.gates import FIRED, context_of, new_dag, run_task, state_of, warehouse

__all__ = ["warehouse"]
pytestmark = pytest.mark.usefixtures("warehouse")

ASSET = quality_asset("warehouse", "orders")
NEXT_RUN = {"run_id": "second", "run_after": FIRED + timedelta(hours=1)}


def awaited(partition="dt=20260102"):
    return [str(state.gate).removeprefix("pipeline.") for state in state_of(partition).holding]


def outcome(task, **fields):
    context = context_of(task, **fields)
    try:
        run_task(task, context)
    except AirflowFailException:
        return "failed"
    except AirflowException:
        return "retry"
    return "published" if ASSET in context["outlet_events"] else "passed"


@pytest.mark.parametrize("column", ["id", "region"])
@pytest.mark.parametrize("order", list(permutations("abp")))
def test_three_gates_in_any_order_publish_once_and_only_if_all_pass(order, column):
    with new_dag() as dag:
        RowCountOperator(task_id="a")
        NullCheckOperator(task_id="b", column=column)
        RowCountOperator(task_id="p", publish=True)
    queue, ended, reported = list(order), {}, set()
    while queue:
        name = queue.pop(0)
        if (result := outcome(dag.get_task(name))) == "retry":
            queue.append(name)
        else:
            ended[name] = result
        reported.add(name)
        assert state_of().is_clear() == (len(reported) == 3 and column == "id")
    expected = {"b": "passed", "p": "published"} if column == "id" else {"b": "failed", "p": "failed"}
    assert ended == {"a": "passed", **expected}


def test_gates_are_matched_by_what_they_resolve_to(tmp_path):
    (tmp_path / "orders.yaml").write_text("table: orders\nrules: [{check: row_count}]")
    with new_dag(params={"day": "20260102"}):
        first = RowCountOperator(task_id="first")
        RowCountOperator(task_id="spelled", table="MAIN.Orders", partition="dt=${yyyymmdd}")
        RowCountOperator(task_id="jinja", partition="dt={{ params.day }}")
        DataQualityOperator(task_id="file", rules=tmp_path / "orders.yaml")
        RowCountOperator(task_id="other_day", partition="dt={{ params.day }}", params={"day": "20260101"})
        RowCountOperator(task_id="other_table", table="copy")
        RowCountOperator(task_id="bad_jinja", partition="dt={{ nothing }}")
        RowCountOperator(task_id="bad_connection", conn_id="nowhere")
    run_task(first)
    assert awaited() == ["file", "jinja", "spelled"]


def test_a_gate_whose_rule_file_broke_is_still_awaited(tmp_path):
    file = tmp_path / "orders.yaml"
    file.write_text("table: orders\nrules: [{check: row_count}]")
    with new_dag():
        plain, from_file = RowCountOperator(task_id="plain"), DataQualityOperator(task_id="file", rules=file)
    run_task(from_file, run_after=FIRED - timedelta(days=1))

    file.write_text("table: [")
    assert (outcome(plain), outcome(from_file), awaited()) == ("passed", "failed", ["file"])
    file.write_text("table: orders\nrules: [{check: row_count}]")
    assert (outcome(from_file), awaited()) == ("passed", [])


def test_a_gate_that_is_run_again_with_broken_rules_withdraws_its_pass(tmp_path):
    file = tmp_path / "orders.yaml"
    file.write_text("table: orders\nrules: [{check: row_count}]")
    gate = DataQualityOperator(task_id="gate", dag=new_dag(), rules=file)
    assert outcome(gate) == "passed"
    file.unlink()
    assert (outcome(gate, try_number=2), awaited()) == ("failed", ["gate"])


@pytest.mark.parametrize("successor", [{"task_id": "renamed"}, {"task_id": "red", "table": "copy"}])
def test_a_failed_gate_that_is_renamed_or_pointed_elsewhere_no_longer_blocks(successor):
    with new_dag() as before:
        RowCountOperator(task_id="kept")
        NullCheckOperator(task_id="red", column="region")
    assert [outcome(task) for task in before.tasks] == ["passed", "failed"]
    with new_dag() as after:
        RowCountOperator(task_id="kept")
        NullCheckOperator(column="id", **successor)
    assert [outcome(task) for task in after.tasks] == ["passed", "passed"]
    assert state_of().is_clear()


def test_a_new_run_needs_every_gate_again():
    with new_dag():
        gates = [RowCountOperator(task_id="a"), RowCountOperator(task_id="b")]
    assert [outcome(gate) for gate in gates] == ["passed"] * 2
    run_task(gates[0], **NEXT_RUN)
    assert awaited() == ["b"]


def test_a_mapped_task_is_a_gate_for_each_index_on_its_own_partition():
    with new_dag():
        gate = NullCheckOperator.partial(task_id="gate").expand(
            partition=["dt=20260101", "dt=$[yyyymmdd-1]"], column=["region", "id"]
        )
    assert (outcome(gate, map_index=3), awaited()) == ("passed", ["gate[2]"])
    assert (outcome(gate, map_index=2), outcome(gate, map_index=3), awaited()) == ("failed", "passed", ["gate[2]"])
    assert state_of("dt=20260101").gates == ()


def test_an_index_with_bad_arguments_does_not_remove_the_others():
    rows = [{"column": "region"}, {"column": "id", "conn_id": "nowhere"}, {"column": "id"}]
    gate = NullCheckOperator.partial(task_id="gate", dag=new_dag()).expand_kwargs(rows)
    assert [outcome(gate, map_index=index) for index in range(3)] == ["failed", "failed", "passed"]
    assert awaited() == ["gate[0]"]


def test_a_task_that_is_not_yet_expanded_is_awaited():
    with new_dag() as dag:
        first = RowCountOperator(task_id="first")
        NullCheckOperator.partial(task_id="later").expand(column=first.output)
    run_task(dag.get_task("first"))
    assert awaited() == ["later"]


def test_gates_in_a_mapped_group_follow_only_their_own_index():
    with new_dag() as dag:

        @task_group
        def group(column):
            NullCheckOperator(task_id="a", column=column) >> RowCountOperator(task_id="b")

        group.expand(column=["id", "amount"])
    for index in (0, 1):
        for name in ("group.a", "group.b"):
            assert not state_of().is_clear()
            assert outcome(dag.get_task(name), map_index=index) == "passed"
    assert state_of().is_clear()


def test_publishing_is_refused_before_another_gate_or_beside_another_publisher():
    with new_dag():
        early = RowCountOperator(task_id="early", publish=True)
        early >> RowCountOperator(task_id="late")
    with pytest.raises(AirflowFailException, match=r"late checks main\.orders dt=20260102 after this gate"):
        run_task(early)

    with new_dag():
        twins = [RowCountOperator(task_id=name, publish=True) for name in "ab"]
    with pytest.raises(AirflowFailException, match=r"pipeline\.b also publishes"):
        run_task(twins[0])


def test_an_attempt_that_was_overtaken_neither_passes_nor_changes_the_state(monkeypatch, warehouse):
    gate, check = NullCheckOperator(task_id="gate", dag=new_dag(), column="id"), runner.check_monitor

    def check_then_be_overtaken(*arguments, **options):
        monkeypatch.setattr(runner, "check_monitor", check)
        checked = check(*arguments, **options)
        warehouse("UPDATE orders SET id = NULL")
        assert outcome(gate, **NEXT_RUN) == "failed"
        return checked

    monkeypatch.setattr(runner, "check_monitor", check_then_be_overtaken)
    with pytest.raises(AirflowFailException, match="out of date"):
        run_task(gate)
    assert state_of().standing() == "blocked"
