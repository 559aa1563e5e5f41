"""Gates and the watchdog under a live scheduler, with connections in Airflow's database."""

import json
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.alerts.receivers import SECRET, TOKEN, DingTalk, Mail, Slack
from tests.gates import bytes_of, run_sql
from tests.servers.airflow import Airflow
from tests.servers.kafka import MockKafka

pytestmark = pytest.mark.live

WATCHDOG = Path(__file__).parents[2] / "dags" / "dq_watchdog.py"
PIPELINE = """
    from airflow.sdk import DAG
    from airflow_dq_provider.operators import DataQualityOperator, RowCountOperator

    with DAG("pipeline"):
        usual = {"conn_id": "warehouse", "retries": 0}
        hanging = [{"channel": "dingtalk", "conn_id": "hanging"}]
        RowCountOperator(task_id="weak", table="refunds", strength="weak", notify=hanging, priority_weight=9, **usual)
        RowCountOperator(task_id="strong", table="orders", **usual)
        DataQualityOperator(task_id="stream", rules="clicks.yaml", retries=0)
"""
ROBOT = {"channel": "dingtalk", "conn_id": "robot", "at_all": True}
EVERYONE = [
    ROBOT,
    {"channel": "slack", "conn_id": "failing"},
    {"channel": "email", "conn_id": "mail", "to": "a@example.com"},
]
RULES = {
    "dq.yaml": {"defaults": {"notify": EVERYONE}},
    "broken.yaml": {"table": "t", "rules": [{"check": "row_cuont"}]},
    "clicks.yaml": {
        "topic": "clicks",
        "conn_id": "events",
        "notify": ROBOT,
        "rules": [{"check": "freshness", "red": "value > 1h"}],
    },
    "never_loaded.yaml": {
        "table": "never_loaded",
        "conn_id": "warehouse",
        "timezone": "UTC",
        "cycle": "0 * * * *",
        "ready_by": "+1min",
        "notify": ROBOT,
        "rules": [{"check": "row_count"}],
    },
}


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """The gates run while two receivers are out of order. Then those recover, and the watchdog is unpaused."""
    home, rules = tmp_path_factory.mktemp("airflow"), tmp_path_factory.mktemp("rules")
    for name, document in RULES.items():
        (rules / name).write_text(json.dumps(document))
    run_sql(home / "warehouse.db", "CREATE TABLE orders (id); CREATE TABLE refunds (id)")
    airflow = Airflow(
        home,
        env={
            "AIRFLOW__DATA_QUALITY__RULES_FOLDER": str(rules),
            "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "True",
            "AIRFLOW__LOGGING__LOGGING_LEVEL": "DEBUG",
        },
    )
    airflow.add_dag("pipeline", PIPELINE)
    airflow.add_dag("dq_watchdog", WATCHDOG.read_text())
    with ExitStack() as stack:
        services = {"robot": DingTalk(), "hanging": DingTalk(), "failing": Slack(), "mail": Mail()}
        story = SimpleNamespace(**{name: stack.enter_context(service) for name, service in services.items()})
        kafka = stack.enter_context(closing(MockKafka()))
        kafka.send("clicks", [datetime.now(UTC) - timedelta(hours=2)])
        story.cluster = cluster = stack.enter_context(airflow.live())
        connections = {name: service.connection for name, service in services.items()}
        connections |= {
            "events": kafka.connection,
            "warehouse": {"conn_type": "sqlite", "host": f"{home}/warehouse.db"},
        }
        for conn_id, fields in connections.items():
            extra = json.dumps(fields.get("extra", {}))
            cluster.api("POST", "connections", json=fields | {"connection_id": conn_id, "extra": extra})
        cluster.wait_for_dags("pipeline", "dq_watchdog")

        story.hanging.fault, story.failing.fault = "hang", (500, f"cannot serve /services/T00/B00/{TOKEN}")
        cluster.api("PATCH", "dags/pipeline", json={"is_paused": False})
        story.gates = cluster.trigger("pipeline")
        story.gates.wait()
        story.during_the_outage = story.hanging.texts + story.failing.texts

        story.hanging.fault = story.failing.fault = None
        cluster.api("PATCH", "dags/dq_watchdog", json={"is_paused": False})
        story.watchdog = cluster.wait_for(lambda: cluster.runs("dq_watchdog"), "the watchdog's first run")[0]
        story.watchdog.wait()
        yield story


def test_receivers_that_fail_or_hang_change_no_verdict(story):
    assert story.gates.states() == {"weak": "success", "strong": "failed", "stream": "failed"}
    assert story.during_the_outage == []


def test_a_gate_alerts_those_in_the_defaults_with_a_link_that_opens(story):
    (report_id,) = story.gates.xcom("strong")["report_ids"]
    assert "the table has no rows" in "".join(story.robot.texts)
    assert f"{story.cluster.url}/data-quality/results/{report_id}" in story.mail.texts[0]
    assert story.cluster.request("GET", f"/data-quality/results/{report_id}").status_code == 200


def test_a_stream_gate_alerts(story):
    assert "the newest message is 2" in "".join(story.robot.texts)


def test_the_watchdog_sends_what_the_gates_could_not(story):
    assert "Warning, not blocked: refunds" in story.hanging.texts[0]
    assert "Blocked: orders" in story.failing.texts[0]


def test_the_watchdog_reports_a_missed_deadline_despite_a_broken_rule_file(story):
    assert "Late: main.never_loaded" in "".join(story.robot.texts)
    assert story.watchdog.state() == "failed"
    assert "broken.yaml:1: unknown check 'row_cuont'" in story.watchdog.log("watch")


def test_no_secret_is_in_a_log_the_store_xcom_or_a_message(story):
    home = story.cluster.airflow.home
    places = {str(file): file.read_text(errors="replace") for file in home.rglob("*.log")}
    places["store"] = bytes_of(home / "store.db").decode(errors="replace")
    places |= {f"XCom of {task}": json.dumps(story.gates.xcom(task)) for task in story.gates.states()}
    places["messages"] = "".join(story.robot.texts + story.hanging.texts + story.failing.texts + story.mail.texts)
    # The failure that held a secret did reach both.
    assert "cannot serve" in places["store"]
    assert any("cannot serve" in text for name, text in places.items() if name.endswith(".log"))
    assert [name for name, text in places.items() if TOKEN in text or SECRET in text] == []
