"""Bindings whose gate would change a DAG's meaning, or would not hold."""

# ruff: noqa: F811

import pytest
from airflow.exceptions import AirflowClusterPolicyViolation
from airflow.providers.common.sql.operators.sql import BranchSQLOperator
from airflow.providers.standard.operators.latest_only import LatestOnlyOperator
from airflow.sdk import DAG, AssetAlias, TriggerRule, task, task_group

from tests.integration.binding import bind, edges, rules, work  # noqa: F401

HOLD = {"all_success", "none_failed", "none_failed_min_one_success", "all_skipped", "all_failed"}
HOLD_WHEN_ALONE = HOLD | {"one_success", "all_done_min_one_success"}
ALLOWED = "pipeline.load: {rules: good.yaml, allow_bypass: [after]}"
FOLLOW = {"follow_task_ids_if_true": ["after"], "follow_task_ids_if_false": []}


def refusal(bind, dag, *text):
    try:
        bind(dag, *text)
    except AirflowClusterPolicyViolation as error:
        return str(error)
    return None


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: task.branch(task_id="load")(lambda: "after")(), "a branch or short-circuit"),
        (lambda: task.branch(task_id="load")(lambda n: "after").expand(n=[1]), "a branch or short-circuit"),
        (lambda: task.short_circuit(task_id="load")(lambda: True)(), "a branch or short-circuit"),
        (lambda: LatestOnlyOperator(task_id="load"), "a branch or short-circuit"),
        (lambda: BranchSQLOperator(task_id="load", sql="SELECT 1", **FOLLOW), "a branch or short-circuit"),
        (lambda: work("load").as_teardown(), "a teardown"),
        (lambda: work("load", outlets=[AssetAlias("files")]), "the task emits events through an asset alias"),
        (lambda: work("load_quality_gate") >> work("load"), "the gate's id, 'load_quality_gate', is taken"),
    ],
)
def test_tasks_that_take_no_gate(bind, make, reason):
    with DAG("pipeline") as dag:
        make() >> work("after")
    assert f"bindings.yaml:1: pipeline.load: {reason}" in refusal(bind, dag)


def test_a_task_in_a_loop_takes_no_gate(bind):
    body = task_group(group_id="body")(lambda: work("load") and None)
    if not hasattr(body, "loop"):
        pytest.skip("this Airflow has no loops")
    with DAG("pipeline") as dag:
        body.loop(max_iterations=2)
    assert "the task is in a loop" in refusal(bind, dag, "pipeline.body.load: good.yaml")


@pytest.mark.parametrize("rule", [rule.value for rule in TriggerRule])
@pytest.mark.parametrize("shape", ["alone", "joined", "further"])
def test_every_trigger_rule(bind, rule, shape):
    def make():
        with DAG("pipeline") as dag:
            load, after = work("load"), work("after", trigger_rule=rule)
            (load >> work("middle") if shape == "further" else load) >> after
            if shape == "joined":
                work("other") >> after
        return dag

    holding = {"alone": HOLD_WHEN_ALONE, "joined": HOLD, "further": HOLD_WHEN_ALONE - {"all_failed"}}[shape]
    if rule in holding:
        assert refusal(bind, make()) is None
    else:
        expected = f"'after' would run although the gate blocks, because its trigger rule is {rule}"
        assert expected in refusal(bind, make())
    assert "load_quality_gate" in bind(make(), ALLOWED).get_task("after").get_flat_relative_ids(upstream=True)


def test_what_follows_an_allowed_task_needs_no_entry(bind):
    with DAG("pipeline") as dag:
        work("load") >> work("after", trigger_rule="all_done") >> work("last", trigger_rule="all_done")
    assert edges(bind(dag, ALLOWED)) == {"load": "load!", "load!": "after", "after": "last"}


def test_work_after_a_teardown_is_a_bypass(bind):
    with DAG("pipeline") as dag:
        work("load") >> work("drop").as_teardown() >> work("after")
    assert "'after' would run although the gate blocks, because it follows the teardown 'drop'" in refusal(bind, dag)


def test_work_after_a_skipped_handler_is_a_bypass(bind):
    with DAG("pipeline") as dag:
        work("load") >> work("handler", trigger_rule="all_failed") >> work("after", trigger_rule="none_failed")
    assert "'after' would run" in refusal(bind, dag)


def test_one_success_after_a_mapped_task_is_a_bypass(bind):
    with DAG("pipeline") as dag:
        task(task_id="load")(lambda n: n).expand(n=[1, 2]) >> work("after", trigger_rule="one_success")
    assert "'after' would run" in refusal(bind, dag)


def test_one_success_after_the_gates_of_a_mapped_group_is_a_bypass(bind):
    @task_group
    def region(name):
        work("load") >> work("merge", trigger_rule="one_success")

    with DAG("pipeline") as dag:
        region.expand(name=["cn", "us"]) >> work("after", trigger_rule="one_success")
    assert "pipeline.region.load: 'after' would run" in refusal(bind, dag, "pipeline.region.load: good.yaml")


def test_every_refusal_is_told_at_once(bind):
    with DAG("pipeline") as dag:
        [work("load"), work("other")] >> work("after", trigger_rule="one_success") >> work("drop").as_teardown()
    message = refusal(bind, dag, "\n".join(f"pipeline.{name}: good.yaml" for name in ("load", "other", "drop")))
    assert [line.split(": ")[1] for line in message.splitlines()[1:]] == [
        "pipeline.load",
        "pipeline.other",
        "pipeline.drop",
    ]
