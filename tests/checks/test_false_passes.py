"""Ways in which bad or unchecked data could look good."""

from datetime import date, timedelta

import pytest

from airflow_dq_provider import run_checks
from airflow_dq_provider.checks import baselines, cycles
from airflow_dq_provider.checks.advice import warnings_for
from airflow_dq_provider.checks.monitors import build_monitor
from tests.engines import make_engine

MONDAY = date(2026, 1, 5)


def load(daily, day, count, **options):
    daily.load(f"{MONDAY + timedelta(day):%Y%m%d}", count, **options)


def check(daily, day, rule, **monitor):
    return daily.check(str(MONDAY + timedelta(day)), rule, **monitor)


@pytest.mark.parametrize(
    ("baseline", "step", "partition"),
    [
        ("1d", 1, True),
        ("7d", 7, True),
        ("mean_3d", 1, True),
        ("previous", 1, True),
        ("1d", 1, False),
        ("previous", 1, False),
    ],
)
def test_a_long_run_of_blocked_cycles_does_not_make_their_data_normal(daily, baseline, step, partition):
    rule, results = {"check": "row_count", "baseline": baseline, "red": "drop > 30%"}, []
    for cycle, count in enumerate([10, *[1] * 10, 10]):
        if not partition:
            daily.run("DELETE FROM t")
        load(daily, cycle * step, count)
        results.append(check(daily, cycle * step, rule, **({} if partition else {"partition": None})))
    assert [result.status for result in results] == ["no_baseline", *["red"] * 10, "pass"]
    assert {result.baseline for result in results[1:]} == {10}


def test_a_run_of_blocked_cycles_that_outlasts_the_search_is_an_error(daily, monkeypatch):
    for module in (cycles, baselines):
        monkeypatch.setattr(module, "FURTHER_STEPS", 2)
    for day, count in enumerate([10, *[1] * 8]):
        load(daily, day, count)
        result = check(daily, day, {"check": "row_count", "red": "drop > 30%"})
    assert (result.status, result.blocks) == ("error", True)
    assert "7 earlier cycles" in result.message


@pytest.mark.parametrize(("gone_since", "status"), [(29, "red"), (27, "red"), (20, "pass")])
def test_dynamic_misses_a_group_until_its_absence_is_the_new_level(daily, gone_since, status):
    for day in range(30):
        load(daily, day, 50)
        load(daily, day, 50 * (day < gone_since), region="us")
        load(daily, day, 5 * (day == 20), region="one-off")
    assert check(daily, 29, {"check": "row_count", "group_by": "region", "expect": "dynamic"}).status == status


@pytest.mark.parametrize(("today", "status"), [(34, "pass"), (35, "red")])
def test_dynamic_expects_a_group_back_after_its_weekend(daily, today, status):
    for day in range(today + 1):
        load(daily, day, 50)
        load(daily, day, 50 * (day % 7 < 5 and day < today), region="office")
    assert check(daily, today, {"check": "row_count", "group_by": "region", "expect": "dynamic"}).status == status


@pytest.mark.parametrize(
    "rule",
    [
        {"check": "null_count", "column": "amount", "where": "region = '${region}'"},
        {"check": "null_count", "column": "amount", "where": "region = '${hivevar:region}'"},
        {"check": "null_count", "column": "amount", "where": "region = '{{ region }}'"},
        {"check": "invalid_count", "condition": "dt >= '$[yyymmdd]'"},
        {"check": "custom_sql", "sql": "SELECT COUNT(*) FROM t WHERE dt = '${dt}'", "expect": "value = 0"},
    ],
)
def test_a_variable_that_nothing_filled_in_is_no_pass(daily, rule):
    load(daily, 0, 3, amount=None)
    result = check(daily, 0, rule)
    assert (result.status, "nothing was found" in result.message) == ("error", True)
    assert any("as typed" in warning for warning in warnings_for(build_monitor({"table": "t", "rules": [rule]})))


@pytest.mark.parametrize("condition", ["region LIKE '%${name}%'", "region = '{{1,2},{3,4}}'", "dt = '${yyyymmdd}'"])
def test_text_that_only_resembles_a_variable_is_searched_for(daily, condition):
    load(daily, 0, 3)
    assert check(daily, 0, {"check": "null_count", "column": "amount", "where": condition}).status == "pass"


@pytest.mark.parametrize(("stray", "status"), [("2999-01-01", "error"), ("2026-01-05 08:00:00", "pass")])
def test_one_row_from_the_future_does_not_keep_a_table_fresh(daily, stray, status):
    load(daily, 0, 3, region="2020-01-01")
    load(daily, 0, 1, region=stray)
    assert check(daily, 0, {"check": "freshness", "column": "region", "red": "value > 1h"}).status == status


def test_times_kept_as_text_are_ordered_whatever_their_spelling(daily):
    for text in ("2026/01/02", "2026-03-01T08:00:00", "2026-03-01 09:00:00", "2026-02-01"):
        load(daily, 0, 1, region=text)
    found = [check(daily, 0, {"check": kind, "column": "region", "red": "value < 20260101"}) for kind in ("min", "max")]
    assert [result.value for result in found] == ["2026-01-02", "2026-03-01T09:00:00+00:00"]


@pytest.mark.parametrize(
    ("other", "is_itself"),
    [({}, True), ({"conn_id": "hive"}, True), ({"conn_id": "source"}, False), ({"partition": "dt=1"}, False)],
)
def test_a_table_that_is_compared_with_itself_is_warned_of(other, is_itself):
    rule = {"check": "cross_table_diff", "other": {"table": "Orders", **other}}
    warnings = warnings_for(build_monitor({"table": "orders", "conn_id": "hive", "rules": [rule]}))
    assert any("with itself" in warning for warning in warnings) == is_itself


@pytest.mark.parametrize("kind", ["date", "timestamp", "timestamptz"])
def test_the_ends_of_time_on_postgres(request, postgres_url, kind):
    engine = make_engine("postgres", request)
    table = engine.table({"t": kind}, [("infinity",), ("9999-12-30",), ("2020-01-01",), ("-infinity",)])
    rules = [
        {"check": "freshness", "column": "t", "red": "value > 1d"},
        {"check": "max", "column": "t", "red": "value > 20260103"},
        {"check": "min", "column": "t", "red": "value < 20000101"},
        {"check": "freshness", "column": "t", "where": "t < '1900-01-01'", "red": "value > 1d"},
        {"check": "row_count", "group_by": "t"},
    ]
    results = run_checks({"table": table, "timezone": "Asia/Shanghai", "rules": rules}, url=engine.url).results
    assert [result.status for result in results] == ["error", "red", "red", "red", "pass"]
    assert ("is infinity" in results[0].message, results[-1].details["group_count"]) == (True, 4)
