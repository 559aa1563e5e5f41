import copy
import pickle
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pendulum
import pytest

from airflow_dq_provider.checks.monitors import build_monitor
from airflow_dq_provider.model.errors import UsageError


def monitor(*rules, **keys):
    return build_monitor({"table": "t", "rules": rules, **keys})


def rule(**keys):
    return monitor(keys).rules[0]


def test_the_defaults_are_safe():
    built = monitor({"check": "row_count"})
    assert (built.block_on, built.on_empty) == ({"strong_red", "strong_error"}, "error")
    assert (built.rules[0].strength, built.rules[0].conditions["expect"].text) == ("strong", "value > 0")
    assert pickle.loads(pickle.dumps(built)) == copy.deepcopy(built) == built


def test_a_default_expect_applies_only_to_a_rule_with_no_condition():
    assert list(rule(check="row_count", orange="value < 5").conditions) == ["orange"]
    dynamic = rule(check="row_count", expect="Dynamic")
    assert (dynamic.is_dynamic, dynamic.conditions) == (True, {})


def test_baselines_are_those_that_a_condition_needs():
    assert rule(check="row_count").baselines == ()
    assert list(map(str, rule(check="row_count", red="drop > 1%").baselines)) == ["1d"]
    assert list(map(str, rule(check="row_count", red="drop > 1", baseline=["7D", "previous"]).baselines)) == [
        "7d",
        "previous",
    ]
    assert rule(check="cross_table_diff", other={"table": "u"}, red="drop > 1%").baselines == ()


def test_python_values_become_text():
    built = rule(check="invalid_count", column="a", min=0, values=[Decimal("1.10"), True, date(2026, 1, 2)])
    assert (built.min, built.values) == ("0", ("1.10", "true", "2026-01-02"))
    assert rule(check="max", columns=["a"], expect="value > 0").column == "a"


def test_default_names_are_readable_unique_and_outlive_thresholds():
    def names(limit):
        rules = [
            {"check": "row_count", "red": f"value > {limit}"},
            {"check": "row_count", "orange": f"value > {limit}"},
            {"check": "row_count", "baseline": "7d", "group_by": "city", "red": f"change > {limit}%"},
            {"check": "null_count", "column": "a", "where": "b = 1", "red": f"value > {limit}"},
        ]
        return [rule.name for rule in monitor(*rules).rules]

    assert names(1) == names(2) == ["row_count", "row_count #2", "row_count by city vs 7d", "null_count(a) where b = 1"]
    assert len(rule(check="row_count", where="a = 1 OR " * 50 + "b").name) == 100


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"check": "row_count", "red": "value > 5%"}, "no share of rows"),
        ({"check": "row_count", "red": "value > 5h"}, "not measured in seconds"),
        ({"check": "row_count", "red": "dynamic"}, "red: expected value"),
        ({"check": "row_count", "baseline": "7d"}, "needs a condition on rise, drop or change"),
        ({"check": "row_count", "keep_rows": True}, "no problem rows"),
        ({"check": "row_count", "where": "a) OR (b"}, "where: a '[)]' has no"),
        ({"check": "null_count", "column": "a", "where": "dt = '{{ ds }}'"}, "where: Jinja works only"),
        ({"check": "row_count", "flags": "SET GLOBAL a = 1"}, "flags: a flag is"),
        ({"check": "row_count", "enabled": "perhaps"}, "enabled: must be true or false"),
        ({"check": "row_count", "typo": None}, "unknown key 'typo'"),
        ({"check": "max", "columns": ["a", "b"], "red": "value > 1"}, "column: must be one value"),
        ({"check": "null_count", "columns": []}, "columns: must not be empty"),
        ({"check": "custom_sql", "sql": "DELETE FROM t", "red": "value > 1"}, "sql: only a query that reads"),
    ],
)
def test_a_bad_rule_is_refused(keys, message):
    with pytest.raises(UsageError, match=message):
        rule(**keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"table": "t; DROP TABLE u"}, "not a table's name"),
        ({"table": "{{ params.table }}"}, "not a table's name"),
        ({"partition": " "}, "has no value"),
        ({"dialect": "hiev"}, "did you mean 'hive'"),
        ({"timeout": "soon"}, "not a length of time"),
        ({"timeout": 0}, "more than 0"),
        ({"timezone": "../etc"}, "not a time zone"),
        ({"schedule": "0 3 * * *"}, "'schedule' needs 'timezone'"),
        ({"ready_by": "+0min"}, "'ready_by' needs 'timezone'"),
        ({"ready_by": "25:00"}, "neither a time of day"),
        ({"cycle": "daily"}, "not a cron expression"),
        ({"cycle": "0 0 31 2 *"}, "no day that exists"),
    ],
)
def test_a_bad_monitor_is_refused(keys, message):
    with pytest.raises(UsageError, match=message):
        monitor(**keys)


def test_keys_about_time():
    built = monitor(timezone="UTC", ready_by="+20min", cycle="@Hourly", schedule="0 3 * * *", timeout="1h 30min")
    assert (built.ready_by, built.cycle, built.timeout) == (timedelta(minutes=20), "@hourly", timedelta(minutes=90))
    assert monitor(timezone="UTC", ready_by="6:00").ready_by == time(6)


def test_jinja_passes_only_while_unrendered():
    rules = [{"check": "custom_sql", "sql": "{% include 'a.sql' %}", "red": "value > 0"}]
    keys = {"table": "{{ params.t }}", "partition": "dt={{ ds }}", "where": "{{ f(')') }}", "rules": rules}
    built = build_monitor(keys, unrendered=True)
    with pytest.raises(UsageError, match="not rendered"):
        built.partition.resolve(datetime(2026, 1, 2))
    with pytest.raises(UsageError, match="3 problems"):
        build_monitor(keys)


def test_local_time_is_in_the_monitors_zone_or_else_the_default():
    shanghai, noon = monitor(timezone="Asia/Shanghai"), datetime(2026, 1, 2, 12)
    assert shanghai.local_time(noon, UTC).isoformat() == "2026-01-02T12:00:00+08:00"
    assert shanghai.local_time(noon.replace(tzinfo=UTC)).isoformat() == "2026-01-02T20:00:00+08:00"
    local = monitor().local_time(pendulum.datetime(2026, 1, 2, 12), pendulum.timezone("America/New_York"))
    assert (type(local), type(local.tzinfo), local.hour) == (datetime, ZoneInfo, 7)
