import json
import uuid
from datetime import UTC, datetime, timedelta

import pytest
from confluent_kafka import Consumer, TopicPartition
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_dq_provider import run_checks
from airflow_dq_provider.checks.monitors import build_monitor, load_monitors
from airflow_dq_provider.cli import main
from airflow_dq_provider.model.errors import UsageError
from tests.servers.kafka import MockKafka
from tests.servers.process import HOST, free_port

NOON = datetime(2026, 1, 2, 12, tzinfo=UTC)
FRESH = {"check": "freshness", "orange": "value > 5min", "red": "value > 1h"}
FLOWING = {"check": "row_count", "window": "10min"}


@pytest.fixture(scope="module")
def kafka():
    cluster = MockKafka()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AIRFLOW_CONN_EVENTS", json.dumps(cluster.connection))
        yield cluster
    cluster.close()


def minutes_before(moment, *counts):
    return [moment - timedelta(minutes=count) for count in counts]


def check(topic, *rules, at=None, **keys):
    return run_checks({"topic": topic, "conn_id": "events", "rules": list(rules), **keys}, at=at).results


@pytest.mark.parametrize(("age", "status"), [(-1, "pass"), (1, "pass"), (30, "orange"), (90, "red"), (-60, "error")])
def test_freshness_is_the_age_of_the_newest_message_of_any_partition(kafka, age, status):
    topic, now = f"shop.orders.age.{age}", datetime.now(UTC)
    kafka.send(topic, minutes_before(now, 500, 400))
    kafka.send(topic, minutes_before(now, 300, age), partition=2)
    (result,) = check(topic, FRESH, at=NOON)
    assert (result.table, result.status, result.blocks) == (topic, status, status in {"red", "error"})
    since = (datetime.now(UTC) - now).total_seconds()
    assert status == "error" or age * 60 - 1 <= result.value <= max(0, age * 60 + since) + 1


@settings(max_examples=12)
@given(st.lists(st.lists(st.integers(-3, 14), max_size=30), min_size=1, max_size=4))
def test_the_count_is_that_of_the_window_before_the_scheduled_time(kafka, ages_by_partition):
    topic = uuid.uuid4().hex
    for partition, ages in enumerate(ages_by_partition):
        kafka.send(topic, minutes_before(NOON, *ages), partition)
    (result,) = check(topic, FLOWING, at=NOON)
    assert result.value == sum(0 < age <= 10 for ages in ages_by_partition for age in ages)


@pytest.mark.parametrize(
    "ages",
    [
        pytest.param([60] * 4000 + [5] * 6000 + [-1] * 3000, id="rising"),
        pytest.param([60] * 3000 + [5] + [60] * 2998 + [5], id="dead but for two messages"),
        pytest.param([60] * 3000 + [5, 5, 60, 5, -60] * 800, id="late and early producers"),
        pytest.param([5] * 3000 + [60] * 3000, id="a replay"),
    ],
)
def test_a_long_partition_is_counted_whatever_the_order_of_its_timestamps(kafka, ages):
    topic = uuid.uuid4().hex
    kafka.send(topic, minutes_before(NOON, *ages))
    assert check(topic, FLOWING, at=NOON)[0].value == ages.count(5)


def test_a_late_message_does_not_age_a_topic(kafka):
    kafka.send("late", minutes_before(datetime.now(UTC), 0, 5000))
    assert check("late", FRESH | {"orange": None})[0].status == "pass"


def test_a_drop_is_judged_against_history(kafka):
    kafka.send("clicks", minutes_before(NOON, *[15] * 10, *[5] * 4))
    rule = FLOWING | {"red": "drop > 50%", "baseline": "previous"}
    assert check("clicks", rule, at=NOON - timedelta(minutes=10))[0].status == "no_baseline"
    (result,) = check("clicks", rule, at=NOON)
    assert (result.status, result.value, result.baseline) == ("red", 4, 10)
    assert result.message.startswith("4 messages in 10 min, down 60%")


def test_a_topic_with_dots_is_found_by_its_whole_name(kafka, capsys):
    kafka.send("eu.shop.carts.v1", minutes_before(NOON, 2, 1))
    check("eu.shop.carts.v1", FLOWING, at=NOON)
    assert main(["history", "eu.shop.carts.v1"]) == 0
    assert "2 messages in 10 min" in capsys.readouterr().out


def test_an_empty_topic_does_not_pass(kafka):
    kafka.send("empty", [])
    assert [result.status for result in check("empty", FRESH, FLOWING)] == ["error", "red"]


def test_a_missing_topic_is_an_error_and_is_not_created(kafka):
    for result in check("missing", FRESH, FLOWING):
        assert (result.message, result.may_pass_later) == ("topic missing does not exist in events", False)


def test_nothing_is_committed_for_the_connections_group(kafka, monkeypatch):
    config = kafka.connection["extra"] | {"group.id": "billing", "enable.auto.commit": True}
    monkeypatch.setenv("AIRFLOW_CONN_BILLING", json.dumps({"conn_type": "kafka", "extra": config}))
    kafka.send("invoices", [datetime.now(UTC)])
    assert check("invoices", FRESH, conn_id="billing")[0].status == "pass"
    with Consumer(config) as consumer:
        assert consumer.committed([TopicPartition("invoices", 0)], timeout=60)[0].offset < 0


def test_a_cluster_that_is_down_may_pass_later(monkeypatch):
    extra = {"bootstrap.servers": f"{HOST}:{free_port()}"}
    monkeypatch.setenv("AIRFLOW_CONN_DOWN", json.dumps({"conn_type": "kafka", "extra": extra}))
    (result,) = check("orders", FRESH, conn_id="down", timeout="1s")
    assert (result.status, result.blocks, result.may_pass_later) == ("error", True, True)


@pytest.mark.parametrize(
    ("connection", "reason"),
    [
        ({"conn_type": "kafka"}, "bootstrap.servers"),
        ({"conn_type": "kafka", "extra": {"bootstrap.servers": HOST, "sasl.pasword": "x"}}, "sasl.pasword"),
        ({"conn_type": "sqlite", "host": "x.db"}, "needs a connection of the type kafka"),
    ],
)
def test_a_bad_connection_is_an_error(monkeypatch, connection, reason):
    monkeypatch.setenv("AIRFLOW_CONN_BAD", json.dumps(connection))
    (result,) = check("orders", FRESH, conn_id="bad")
    assert (result.status, result.may_pass_later) == ("error", False)
    assert reason in result.message


def test_a_table_on_a_kafka_connection_is_an_error(kafka):
    (result,) = run_checks({"table": "orders", "conn_id": "events", "rules": [{"check": "row_count"}]}).results
    assert (result.status, "use 'topic'" in result.message) == ("error", True)


def test_a_topic_inherits_only_the_defaults_that_are_not_about_tables(tmp_path):
    defaults = {"conn_id": "hive", "dialect": "hive", "partition": "dt=$[yyyymmdd]", "timezone": "Asia/Shanghai"}
    (tmp_path / "dq.yaml").write_text(json.dumps({"defaults": defaults}))
    (tmp_path / "orders.yaml").write_text(json.dumps({"topic": "orders", "conn_id": "events", "rules": [FLOWING]}))
    (monitor,) = load_monitors([tmp_path])
    assert (monitor.table, monitor.dialect, monitor.timezone) == ("orders", None, "Asia/Shanghai")
    assert str(monitor.origin).endswith("orders.yaml:1")
    assert not monitor.partition.has_dates


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"table": "orders"}, "takes no 'table'"),
        ({"partition": "dt=1"}, "takes no 'partition'"),
        ({"conn_id": None}, "'conn_id' is missing"),
        ({"topic": "^orders.*"}, "not a topic's name"),
        ({"rules": [{"check": "null_count", "column": "id"}]}, "use row_count or freshness"),
        ({"rules": [{"check": "row_count"}]}, "'window' is missing"),
        ({"rules": [FLOWING | {"window": "0s"}]}, "1s or more"),
        ({"rules": [FLOWING | {"where": "id > 1"}]}, "takes no 'where'"),
        ({"rules": [FRESH | {"on_empty": "pass"}]}, "takes no 'on_empty'"),
    ],
)
def test_mistakes_are_explained(keys, reason):
    with pytest.raises(UsageError, match=reason):
        build_monitor({"topic": "orders", "conn_id": "events", "rules": [FLOWING]} | keys)
