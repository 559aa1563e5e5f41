"""The examples for a Hive warehouse, on Spark, through Airflow connections."""

import json
from datetime import datetime
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from airflow_dq_provider import run_checks
from tests.engines import make_engine

pytestmark = pytest.mark.engine
EXAMPLES = Path(__file__).parents[1] / "example_rules"
AT = datetime(2026, 1, 10, 2)


@pytest.fixture(scope="module")
def spark(request):
    return make_engine("spark", request)


@pytest.fixture(autouse=True)
def connection(spark, monkeypatch):
    url = urlsplit(spark.url)
    fields = {"conn_type": "hiveserver2", "host": url.hostname, "port": url.port, "login": "dq", "schema": spark.schema}
    monkeypatch.setenv("AIRFLOW_CONN_HIVESERVER2_DEFAULT", json.dumps(fields))


@pytest.fixture(scope="module")
def orders(spark):
    usual = [(10 * day + uid, uid, 10, f"202601{day:02}") for day in (1, 2, 7, 8) for uid in range(4)]
    rows = [*usual, *((90 + uid, uid, 5, "20260109") for uid in range(3))]
    types = {"order_id": "bigint", "uid": "bigint", "amount": "decimal(12,2)", "dt": "text"}
    spark.table(types, rows, partition_by=["dt"], name="ods_orders_d")


def statuses(folder):
    return [(result.table, result.rule, result.status) for result in run_checks(EXAMPLES / folder, at=AT).results]


def test_the_user_warehouse(spark):
    today, last_week = [(1, "20260109"), (2, "20260109"), (3, "20260109")], [(uid, "20260102") for uid in range(4)]
    contents = {
        "ods_raw_log_d": today,
        "ods_user_info_d": [*today, today[0]],
        "ods_log_info_d": last_week,
        "rpt_user_info_d": [*today, *last_week],
    }
    for name, rows in contents.items():
        spark.table({"uid": "bigint", "dt": "text"}, rows, partition_by=["dt"], name=name)
    assert statuses("hive") == [
        ("ods_log_info_d", "logs were parsed", "red"),
        ("ods_raw_log_d", "logs arrived", "pass"),
        ("ods_user_info_d", "users arrived", "pass"),
        ("ods_user_info_d", "uid is unique", "red"),
        ("rpt_user_info_d", "uid is unique", "pass"),
        ("rpt_user_info_d", "users, week on week", "orange"),
    ]


def test_the_business_metrics(orders):
    assert [status for *_, status in statuses("metrics")] == ["orange", "red", "orange"]


def test_the_sync_reconciliation(orders, request, monkeypatch):
    shop = make_engine("mysql", request)
    rows = [(90 + uid, uid, amount, datetime(2026, 1, 9, 23, 59)) for uid, amount in enumerate([5, 5, 5.01])]
    types = {"order_id": "int", "uid": "int", "amount": "decimal(10,4)", "created_at": "timestamp"}
    shop.table(types, [*rows, (100, 0, 5, datetime(2026, 1, 10))], name="orders")
    monkeypatch.setenv("AIRFLOW_CONN_SHOP", urlsplit(shop.url)._replace(path=shop.schema).geturl())
    counts, by_key = run_checks(EXAMPLES / "sync", at=AT).results
    assert (counts.status, by_key.details) == ("pass", {"missing": 0, "extra": 0, "changed": 1})
