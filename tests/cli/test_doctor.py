# ruff: noqa: F811

import json
import sqlite3
import sys
from contextlib import closing

import pytest
from airflow.settings import get_policy_plugin_manager

from airflow_dq_provider.cli import main
from airflow_dq_provider.integration.plugin import DataQualityPlugin
from airflow_dq_provider.operators import RowCountOperator
from tests.gates import new_dag, run_task, warehouse  # noqa: F401
from tests.integration.binding import rules  # noqa: F401
from tests.servers.airflow import Airflow
from tests.servers.kafka import MockKafka
from tests.servers.process import HOST, free_port

SETTING = "AIRFLOW__DATA_QUALITY__"
SECRET = "hunter2-secret"
MONITOR = "table: orders\nconn_id: {}\nrules: [{{check: row_count}}]\n"


@pytest.fixture
def doctor(rules, warehouse, capsys):
    """Returns each finding that is not `ok` as one line."""

    def run(*options):
        capsys.readouterr()
        status = main(["doctor", "--json", *options])
        document = json.loads(capsys.readouterr().out)
        found = [one for one in document["findings"] if one["level"] != "ok"]
        assert all(one["remedy"] for one in found)
        assert status == any(one["level"] == "fault" for one in found) == (not document["ok"])
        return [f"{one['level']} {one['area']}: {one['message']}" for one in found]

    return run


def test_a_sound_installation(doctor, capsys):
    assert doctor() == []
    assert main(["doctor"]) == 0
    output = capsys.readouterr().out
    for words in (
        "can be written",
        "loaded the plugin",
        "2 monitors and 2 enabled rules",
        "'warehouse' reaches sqlite",
    ):
        assert words in output
    assert output.endswith("0 faults, 0 warnings.\n")


@pytest.mark.parametrize(
    ("variable", "value", "finding"),
    [
        (f"{SETTING}STORE_URL", "nonsense", "fault store: [data_quality] store_url is not a database URL"),
        (f"{SETTING}STORE_URL", "sqlite://", "fault store: sqlite:// is another database in each process"),
        ("AIRFLOW__CORE__EXECUTOR", "CeleryExecutor", "the workers of CeleryExecutor cannot share"),
        (f"{SETTING}RULES_FOLDER", "", "warning rules: no rules folder is set"),
        (f"{SETTING}RULES_FOLDER", "gone", "fault rules: there is no folder"),
        (f"{SETTING}RULES_FOLDER", "rules", "warning rules: 'rules' depends on each process's working folder"),
        (f"{SETTING}PARALLEL_QUERIES", "0", "fault settings: [data_quality] parallel_queries must be 1 or more"),
        (f"{SETTING}LINEAGE_LISTENER", "False", "warning settings: the listener is off"),
        ("AIRFLOW_CONN_WAREHOUSE", '{"conn_type": "ftp"}', "fault connections: connection 'warehouse' has the type"),
        ("AIRFLOW_CONN_WAREHOUSE", '{"conn_type": "sqlite", "host": "gone.db"}', "fault connections: 'warehouse': "),
    ],
)
def test_a_bad_setting(doctor, monkeypatch, tmp_path, variable, value, finding):
    assert doctor() == []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(variable, value)
    [found] = doctor()
    assert finding in found


def test_a_store_that_is_read_only_or_newer(doctor, monkeypatch, tmp_path):
    assert doctor() == []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(f"{SETTING}STORE_URL", f"sqlite:///file:{tmp_path / 'store.db'}?mode=ro&uri=true")
    assert "readonly database" in doctor()[0]
    with closing(sqlite3.connect(tmp_path / "store.db")) as connection:
        connection.executescript("UPDATE dq_schema_version SET version_num = '9999'")
    assert "upgrade airflow-dq-provider" in doctor()[0]


@pytest.mark.parametrize(
    ("name", "content", "finding"),
    [
        ("more.yaml", "table: [", "more.yaml:2: this is not valid YAML"),
        ("dq.yaml", "default: {}", "dq.yaml:1: unknown key 'default'"),
        ("bindings.yaml", "load: good.yaml", "bindings.yaml:1: 'load' is not a dag_id.task_id"),
        ("more.yaml", MONITOR.format("gone"), "fault connections: Airflow has no connection 'gone'"),
        ("more.yaml", MONITOR.format("warehouse") + "dialect: hive", "the dialect is hive, but connection"),
        ("dq.yaml", "defaults: {notify: {channel: slack, conn_id: gone}}", "'gone', so its alerts are not sent"),
        ("dq.yaml", "health: {databases: [{conn_id: gone}]}", "no connection 'gone'"),
        (
            "more.yaml",
            "table: t\nconn_id: warehouse\nrules: [{check: cross_table_diff, other: {table: t, conn_id: gone}}]",
            "no connection 'gone'",
        ),
    ],
)
def test_a_fault_in_the_rules_folder(doctor, rules, name, content, finding):
    (rules / name).write_text(content)
    [found] = doctor()
    assert found.startswith("fault")
    assert finding in found


def test_a_missing_driver_is_a_fault_where_it_is_needed(doctor, monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    monkeypatch.delitem(sys.modules, "airflow_dq_provider.warehouses.engines.duckdb", raising=False)
    assert doctor() == []
    monkeypatch.setenv("AIRFLOW_CONN_WAREHOUSE", '{"conn_type": "duckdb", "host": "warehouse.duckdb"}')
    [found] = doctor("--no-connect")
    assert found.startswith("fault drivers")
    assert found.endswith("pip install 'airflow-dq-provider[duckdb]'")


def test_a_policy_that_is_not_loaded(doctor):
    policies = get_policy_plugin_manager()
    policy = policies.unregister(name="data_quality_bindings")
    try:
        assert doctor() == ["fault plugin: Airflow has not loaded the cluster policy, so bindings.yaml adds no gate"]
    finally:
        policies.register(policy, "data_quality_bindings")


def test_the_connections_of_operators_are_tried_too(doctor, monkeypatch):
    run_task(RowCountOperator(task_id="gate", dag=new_dag()))
    monkeypatch.delenv(f"{SETTING}RULES_FOLDER")
    monkeypatch.delenv("AIRFLOW_CONN_WAREHOUSE")
    assert doctor()[1].startswith("warning connections: a gate used 'warehouse' this week: Airflow has no connection")


def test_servers_that_are_down_and_no_secret(tmp_path, rules):
    """In a process of its own, to see all that Airflow logs as well."""
    address = f"dq:{SECRET}@{HOST}:{free_port()}/sales"
    connections = {
        "warehouse": f"postgres://{address}",
        "bad_json": f'{{"conn_type": "mysql", "password": "{SECRET}",}}',
        "bad_uri": f"mysql://dq:{SECRET}/x@{HOST}/sales",
    }
    for conn_id in connections:
        (rules / f"{conn_id}.yaml").write_text(MONITOR.format(conn_id) + "ready_by: '06:00'\ntimezone: UTC")
    (rules / "bindings.yaml").write_text("pipeline.load: good.yaml")
    env = {f"AIRFLOW_CONN_{conn_id.upper()}": text for conn_id, text in connections.items()}
    env |= {f"{SETTING}RULES_FOLDER": str(rules), f"{SETTING}STORE_URL": f"postgresql://{address}"}
    done = Airflow(tmp_path / "airflow", env).command("dq", "doctor", "--json")
    found = [(one["area"], one["level"]) for one in json.loads(done.stdout)["findings"] if one["level"] != "ok"]
    assert found == [
        ("store", "fault"),
        ("bindings", "fault"),
        ("deadlines", "warning"),
        *[("connections", "fault")] * 3,
    ]
    assert done.returncode == 1
    assert SECRET not in done.stdout + done.stderr
    assert "Traceback" not in done.stderr


def test_a_topic(doctor, rules, monkeypatch):
    with closing(MockKafka()) as kafka:
        kafka.send("events", [])
        monkeypatch.setenv("AIRFLOW_CONN_KAFKA", json.dumps(kafka.connection))
        (rules / "events.yaml").write_text(
            "topic: events\nconn_id: kafka\nrules: [{check: freshness, red: value > 1h}]"
        )
        assert doctor() == []
        (rules / "events.yaml").write_text((rules / "events.yaml").read_text().replace("events", "gone"))
        assert doctor() == ["fault connections: 'kafka': topic gone does not exist in kafka"]


def test_a_plugin_that_is_not_loaded(doctor, monkeypatch):
    monkeypatch.setattr(DataQualityPlugin, "name", "another")
    assert doctor() == ["fault plugin: Airflow has not loaded the plugin, so there are no pages and no lineage"]


def test_a_server_that_answers(doctor, monkeypatch, postgres_url):
    monkeypatch.setenv("AIRFLOW_CONN_WAREHOUSE", postgres_url)
    assert doctor() == []
