"""The gates that the cluster policy adds."""

# ruff: noqa: F811

import subprocess
import sys
from contextlib import nullcontext
from datetime import timedelta

import pendulum
import pytest
from airflow.exceptions import AirflowClusterPolicyViolation
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG, Asset, Label, TaskGroup, task, task_group
from airflow.sdk.exceptions import AirflowException, AirflowFailException
from airflow.sdk.execution_time.context import OutletEventAccessors
from airflow.serialization.serialized_objects import DagSerialization

from airflow_dq_provider.integration.health import health_dag
from airflow_dq_provider.integration.watchdog import watchdog_dag
from airflow_dq_provider.operators import quality_asset
from tests.gates import context_of, run_task, state_of, warehouse  # noqa: F401
from tests.integration.binding import bind, edges, rules, work  # noqa: F401
from tests.integration.listening import Listened

GATE = "load_quality_gate"
ASSET = Asset("orders")


def chain(**options):
    with DAG("pipeline", **options) as dag:
        work("extract") >> work("load") >> [work("report"), work("export")]
    return dag


def test_the_gate_comes_between(bind):
    assert edges(bind(chain())) == {"extract": "load", "load": "load!", "load!": "export report"}


def test_a_dag_that_meets_the_policy_twice_has_one_gate(bind):
    assert edges(bind(bind(chain()))) == edges(bind(chain()))


def test_other_dags_are_left_alone(bind):
    assert edges(bind(chain(), "other.load: good.yaml\npipeline_2.load: good.yaml")) == edges(chain())


@pytest.mark.parametrize("task_id", ["laod", "stage.load"])
def test_a_binding_whose_task_was_renamed_stops_its_dag(bind, task_id):
    with pytest.raises(AirflowClusterPolicyViolation, match=rf"yaml:1: .* the DAG 'pipeline' has no task '{task_id}'"):
        bind(chain(), f"pipeline.{task_id}: good.yaml")


def test_an_entry_can_say_which_of_two_dags_it_means(bind):
    text = "pipeline.eu.load: {rules: good.yaml, dag_id: pipeline.eu}"
    with DAG("pipeline.eu") as meant:
        work("load")
    assert (edges(bind(meant, text)), edges(bind(chain(), text))) == ({"load": "load!"}, edges(chain()))
    with pytest.raises(AirflowClusterPolicyViolation, match="dag_id: must be the start of the key"):
        bind(chain(), "pipeline.load: {rules: good.yaml, dag_id: other}")


@pytest.fixture
def on_a_worker(monkeypatch):
    monkeypatch.setenv("_AIRFLOW_PARSING_CONTEXT_DAG_ID", "pipeline")
    monkeypatch.setenv("_AIRFLOW_PARSING_CONTEXT_TASK_ID", "load")


@pytest.mark.usefixtures("on_a_worker")
def test_a_worker_runs_an_older_version_of_a_dag_that_lacks_a_bound_task(bind):
    assert GATE in bind(chain(), "pipeline.newer: good.yaml\npipeline.load: good.yaml").task_dict


@pytest.mark.parametrize(
    ("binding", "states", "message"),
    [
        ("# none", {}, None),
        ("# none", {GATE: "removed"}, None),
        ("# none", {GATE: None}, "would be emitted unchecked"),
        ("pipeline.load: good.yaml", {GATE: None}, None),
        ("pipeline.load: good.yaml", {}, "would be lost"),
    ],
)
@pytest.mark.usefixtures("on_a_worker")
def test_a_task_with_assets_runs_only_where_its_run_and_its_worker_agree_on_its_gate(bind, binding, states, message):
    calls = []
    with DAG("pipeline") as dag:
        load = work("load", outlets=[ASSET], pre_execute=calls.append)
    bind(dag, binding)
    context = context_of(load)
    context["ti"].get_task_states = lambda **_: {"first": states} if states else {}
    with pytest.raises(AirflowException, match=message) if message else nullcontext():
        list(load._pre_execute_hook(context))
    assert calls == [context]


def test_ids_may_hold_dots(bind):
    with DAG("sales.daily") as dag, TaskGroup("outer"), TaskGroup("inner") as inner:
        work("load") >> work("report")
    bind(dag, "sales.daily.outer.inner.load: good.yaml")
    assert edges(dag) == {"outer.inner.load": "outer.inner.load!", "outer.inner.load!": "outer.inner.report"}
    assert f"outer.inner.{GATE}" in inner.children


def test_groups_and_labels_follow_the_gate(bind):
    with DAG("pipeline") as dag:
        with TaskGroup("first", prefix_group_id=False) as first:
            load = work("load")
        with TaskGroup("later") as later:
            work("report")
        load >> later
        load >> Label("rows") >> work("export")
    assert edges(bind(dag)) == {"load": "load!", "load!": "export later.report"}
    assert [leaf.task_id for leaf in first.leaves] == [GATE]
    assert later.upstream_task_ids == {GATE}
    assert dag.get_edge_info(GATE, "export") == dag.get_edge_info("load", "export")


def test_one_gate_follows_all_instances_of_a_mapped_task(bind):
    with DAG("pipeline") as dag:
        task(task_id="load", outlets=[ASSET])(lambda n: n).expand(n=[1, 2]) >> work("report")
    # The direct edge still skips the report when an instance is skipped.
    assert edges(bind(dag)) == {"load": "load! report", "load!": "report"}
    gate = DagSerialization.from_dict(DagSerialization.to_dict(dag)).get_task(GATE)
    assert (gate.is_mapped, gate.trigger_rule) == (False, "none_failed_min_one_success")
    assert (dag.get_task("load").outlets, dag.get_task(GATE).outlets) == ([], [ASSET])


@pytest.mark.parametrize("mapping", [task(task_id="use"), task_group(group_id="use")])
def test_an_output_can_still_be_expanded_over(bind, mapping):
    with DAG("pipeline") as dag:
        mapping(lambda name: work("inner")).expand(name=work("load").output)
    assert [node.node_id for node in bind(dag).get_task("load").iter_mapped_dependants()] == ["use"]
    assert all(GATE in one.upstream_task_ids for one in dag.tasks if one.task_id.startswith("use"))


def test_a_gate_is_in_a_mapped_group_only_if_its_followers_are(bind):
    @task_group
    def region(name):
        work("load") >> work("merge")

    with DAG("pipeline") as dag:
        region.expand(name=["cn", "us"]) >> work("report")
    bind(dag, "pipeline.region.load: good.yaml\npipeline.region.merge: good.yaml")
    assert dag.get_task(f"region.{GATE}").get_closest_mapped_task_group()
    assert not dag.get_task("region.merge_quality_gate").get_closest_mapped_task_group()
    assert dag.get_task("report").upstream_task_ids == {"region.merge", "region.merge_quality_gate"}


def test_a_teardown_waits_for_the_gate_and_keeps_its_setup(bind):
    with DAG("pipeline") as dag:
        create = work("create").as_setup()
        create >> work("load") >> work("drop").as_teardown(setups=create)
    bind(dag, "pipeline.load: good.yaml\npipeline.create: good.yaml")
    assert edges(dag) == {"create": "create! drop load", "create!": "drop load", "load": "load!", "load!": "drop"}


def test_wait_for_downstream_still_waits_for_the_old_followers(bind):
    dag = bind(chain(default_args={"wait_for_downstream": True}))
    assert edges(dag)["load"] == "export load! report"


def test_only_assets_move(bind):
    other, by_name = object(), Asset.ref(name="other")
    with DAG("pipeline") as dag:
        load = work("load", outlets=[ASSET, other, by_name])
    assert bind(dag).get_task(GATE).outlets == [ASSET, by_name]
    assert load.outlets == [other]


def test_the_events_of_all_instances_go_to_the_gate(bind, warehouse):
    with DAG("pipeline") as dag:
        load = work("load", outlets=[ASSET])
    gate, pushed = bind(dag).get_task(GATE), []
    for region in ("cn", "us"):
        context = context_of(load) | {"outlet_events": OutletEventAccessors()}
        context["outlet_events"][ASSET].extra = {region: 1}
        if has_keys := hasattr(context["outlet_events"][ASSET], "add_partitions"):  # older Airflow has none
            context["outlet_events"][ASSET].add_partitions(region)
        list(load._post_execute_hook(context, None))
        pushed += context["ti"].pushed.values()
    context = context_of(gate) | {"outlet_events": OutletEventAccessors()}
    context["ti"].xcom_pull = lambda task_ids, key: pushed
    run_task(gate, context)
    assert context["outlet_events"][ASSET].extra == {"cn": 1, "us": 1}
    assert not has_keys or context["outlet_events"][ASSET].partition_keys == {"cn", "us"}


def test_default_args_do_not_change_what_is_checked_or_when(bind, warehouse):
    defaults = {"conn_id": "other", "table": "copy", "where": "1 = 0", "partition": "dt=20260101", "timeout": 1e-9}
    defaults |= {"trigger_rule": "none_failed", "depends_on_past": True, "outlets": [ASSET], "pre_execute": print}
    with DAG("pipeline", default_args=defaults | {"queue": "etl", "retry_delay": timedelta(seconds=7)}) as dag:
        work("load", outlets=[], owner="sales", end_date=pendulum.datetime(2030, 1, 1))
    gate = bind(dag, "pipeline.load: red.yaml").get_task(GATE)
    assert (gate.trigger_rule, gate.depends_on_past, gate.outlets) == ("all_success", False, [])
    assert (gate.queue, gate.retry_delay.seconds, gate.owner, gate.end_date.year) == ("etl", 7, "sales", 2030)
    assert (gate.retries, gate._pre_execute_hook) == (2, None)
    with pytest.raises(AirflowFailException, match="orders dt=20260102 is blocked"):
        run_task(gate)


@pytest.mark.parametrize("file", ["good.yaml", "dq.yaml"])
def test_publish_gives_the_gate_its_asset(bind, rules, file):
    with (rules / file).open("a") as stream:
        stream.write("publish: true" if file == "good.yaml" else "defaults: {publish: true}")
    assert bind(chain()).get_task(GATE).outlets == [quality_asset("warehouse", "orders")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        ("", "the file is empty"),
        ("table: [orders\npublish: true", "not valid YAML"),
        ("table: orders\nrules: [{check: nul_count}]", "unknown check"),
        ("table: orders\npublish: true\nrules: [{check: row_count}]", "no warehouse is named"),
    ],
)
def test_broken_rules_fail_their_gate_and_never_remove_it(bind, rules, tmp_path, warehouse, content, message):
    if content is not None:
        (rules / "orders.yaml").write_text(content)
    (tmp_path / "orders.yaml").write_text((rules / "good.yaml").read_text())
    dag = chain()
    dag.fileloc = str(tmp_path / "pipeline.py")
    assert edges(bind(dag, "pipeline.load: orders.yaml"))["load!"] == "export report"
    with pytest.raises(AirflowFailException, match=message):
        run_task(dag.get_task(GATE))


def test_the_listener_holds_the_partition_when_the_producer_runs_again(bind, warehouse):
    with DAG("pipeline") as dag:
        load = SQLExecuteQueryOperator(task_id="load", conn_id="warehouse", sql="SELECT 1")
    run_task(bind(dag).get_task(GATE))
    assert state_of().is_clear()
    Listened(load, try_number=2).succeed()
    assert [(gate.gate.task_id, gate.verdict) for gate in state_of().holding] == [(GATE, "pending")]


def test_an_unreadable_file_stops_every_dag_but_our_own(bind):
    with pytest.raises(AirflowClusterPolicyViolation, match=r"bindings\.yaml:2: this is not valid YAML"):
        bind(chain(), "other.load: [good.yaml\n")
    for dag in (watchdog_dag(), health_dag()):
        assert edges(bind(dag, "other.load: [good.yaml\n")) == edges(dag)


def test_a_bad_entry_stops_only_its_own_dag(bind):
    assert GATE in bind(chain(), "other.load:\npipeline.load: good.yaml").task_dict
    with pytest.raises(AirflowClusterPolicyViolation, match=r"bindings\.yaml:1: pipeline\.load: rules: has no value"):
        bind(chain(), "pipeline.load:")


def test_a_missing_folder_is_an_import_error(bind, monkeypatch, tmp_path):
    monkeypatch.setenv("AIRFLOW__DATA_QUALITY__RULES_FOLDER", str(tmp_path / "gone"))
    with pytest.raises(AirflowClusterPolicyViolation, match="gone: the rules folder cannot be read"):
        bind(chain())


def test_without_a_rules_folder_nothing_happens(bind, monkeypatch):
    monkeypatch.delenv("AIRFLOW__DATA_QUALITY__RULES_FOLDER")
    assert edges(bind(chain())) == edges(chain())


def test_a_parse_does_not_import_the_checks(rules):
    (rules / "bindings.yaml").write_text("pipeline.load: good.yaml")
    script = """
import sys
import airflow_dq_provider.integration.bindings.policy
from airflow.sdk import DAG, BaseOperator
from airflow.settings import dag_policy
dag = DAG("pipeline")
BaseOperator(task_id="load", dag=dag)
dag_policy(dag)
print(dag.task_ids, "sqlglot" in sys.modules)
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert output.splitlines()[-1] == f"['load', '{GATE}'] False"
