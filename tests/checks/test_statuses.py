import pytest

from airflow_dq_provider.checks import grouped_rows
from airflow_dq_provider.model.errors import UsageError

DAY = "2026-01-02"
NULLS = {"check": "null_count", "column": "amount"}


@pytest.mark.parametrize(
    ("conditions", "status"),
    [
        ({}, "red"),
        ({"orange": "value > 1"}, "orange"),
        ({"orange": "value > 1", "red": "value > 2"}, "red"),
        ({"orange": "value > 3"}, "pass"),
        ({"expect": "value < 3"}, "red"),
        ({"expect": "value < 3", "red": "value > 30%"}, "orange"),
        ({"red": "value >= 30%"}, "red"),
    ],
)
def test_the_order_of_conditions(daily, conditions, status):
    daily.load("20260102", 7)
    daily.load("20260102", 3, region="us", amount=None)
    assert daily.check(DAY, NULLS | conditions).status == status


@pytest.mark.parametrize("category", [f"{s}_{c}" for s in ("strong", "weak") for c in ("red", "orange", "error")])
def test_only_the_listed_categories_block(daily, category):
    daily.load("20260102", 1, amount=None)
    strength, status = category.split("_")
    rule = NULLS | {"strength": strength} | ({"column": "gone"} if status == "error" else {status: "value > 0"})
    assert daily.report(DAY, rule).blocked == (category in {"strong_red", "strong_error"})
    assert daily.report(DAY, rule, block_on=[category]).blocked


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ({"check": "row_count", "orange": "drop > 10%"}, "red"),
        ({"check": "row_count", "expect": "value >= 0"}, "pass"),
        ({"check": "row_count", "expect": "change < 500%"}, "red"),
        ({"check": "row_count", "group_by": "region"}, "red"),
        ({"check": "row_count", "on_empty": "pass"}, "pass"),
        (NULLS, "error"),
        (NULLS | {"group_by": "region"}, "error"),
        (NULLS | {"on_empty": "pass"}, "pass"),
        ({"check": "duplicate_count", "column": "region"}, "error"),
        ({"check": "min", "column": "amount", "expect": "value > 0", "on_empty": "pass"}, "pass"),
        ({"check": "custom_sql", "sql": "SELECT 0", "expect": "value = 0"}, "error"),
        ({"check": "custom_sql", "sql": "SELECT 1", "expect": "value = 0", "on_empty": "pass"}, "red"),
        ({"check": "cross_table_diff", "other": {"table": "t"}}, "error"),
        ({"check": "cross_table_diff", "other": {"table": "t", "partition": "dt=20260101"}}, "red"),
        ({"check": "cross_table_diff", "other": {"table": "t", "partition": "dt=20260101"}, "on_empty": "pass"}, "red"),
        ({"check": "schema", "columns": ["dt", "region", "amount"]}, "pass"),
    ],
)
def test_an_empty_partition(daily, rule, status):
    daily.load("20260101", 5)
    assert daily.check(DAY, rule).status == status


def test_an_allowed_empty_partition_is_not_blamed_on_a_where(daily):
    result = daily.check(DAY, {"check": "min", "column": "amount", "expect": "value > 0"}, on_empty="pass")
    assert result.message == "partition dt=20260102 has no rows, which on_empty allows"


@pytest.mark.parametrize(
    ("sql", "limit", "shown"),
    [
        ("0.1 + 0.2", "0.3", "0.3 (0.30000000000000004 unrounded)"),
        ("5.00001", "5", "5.0 (5.00001 unrounded)"),
        ("0.00002", "0", "2e-05"),
        ("0.31", "0.3", "0.31"),
    ],
)
def test_rounding_does_not_hide_why_a_rule_is_red(daily, sql, limit, shown):
    daily.load("20260102", 1)
    result = daily.check(DAY, {"check": "custom_sql", "sql": f"SELECT {sql}", "red": f"value > {limit}"})
    assert result.message == f"the query gives {shown}; red when value > {limit}"


def test_a_monitors_where_that_keeps_nothing_is_empty_and_a_rules_is_not(daily):
    daily.load("20260102", 5)
    assert daily.check(DAY, NULLS, where="region = 'us'").status == "error"
    assert daily.check(DAY, NULLS | {"where": "region = 'us'", "group_by": "region"}).status == "pass"
    assert daily.check(DAY, {"check": "row_count", "where": "region = 'us'", "group_by": "region"}).status == "red"
    assert (
        daily.check(DAY, {"check": "max", "column": "amount", "where": "0 = 1", "red": "value > 1"}).status == "error"
    )


@pytest.mark.parametrize(
    ("sql", "says"), [("SELECT 1 WHERE 0 = 1", "no row"), ("SELECT NULL", "NULL"), ("SELECT 9e999", "finite")]
)
def test_custom_sql_without_a_number_is_an_error(daily, sql, says):
    daily.load("20260102", 1)
    result = daily.check(DAY, {"check": "custom_sql", "sql": sql, "red": "value < 0", "on_empty": "pass"})
    assert result.status == "error"
    assert says in result.message


@pytest.mark.parametrize(
    "rule",
    [
        NULLS | {"where": "dt = '$[yyyymmd]'"},
        {"check": "custom_sql", "sql": "SELECT COUNT(*) FROM t WHERE dt = '$[yyyymmd]'", "expect": "value = 0"},
    ],
)
def test_a_mistyped_date_that_finds_nothing_is_no_pass(daily, rule):
    daily.load("20260102", 1, amount=None)
    result = daily.check(DAY, rule)
    assert (result.status, "$[yyyymmd]" in result.message) == ("error", True)


def test_a_bad_regex_leaves_the_other_rules_intact(daily):
    daily.load("20260102", 2)
    report = daily.report(
        DAY, NULLS, {"check": "invalid_count", "column": "region", "regex": "("}, {"check": "row_count"}
    )
    assert [result.status for result in report.results] == ["pass", "error", "pass"]


def test_a_group_missing_on_either_side_of_a_diff_counts_as_zero(daily):
    daily.load("20260101", 5, region="us")
    daily.load("20260102", 5, region="cn")
    rule = {"check": "cross_table_diff", "other": {"table": "t", "partition": "dt=20260101"}}
    assert daily.check(DAY, rule).status == "pass"
    assert daily.check(DAY, rule | {"group_by": "region"}).details["failing_group_count"] == 2


def test_too_many_groups_are_refused(daily, monkeypatch):
    monkeypatch.setattr(grouped_rows, "MOST_GROUPS", 2)
    for region in "abc":
        daily.load("20260102", 1, region=region)
    assert "more than 2 groups" in daily.check(DAY, NULLS | {"group_by": "region"}).message


def test_no_enabled_rule_is_an_error(daily):
    with pytest.raises(UsageError, match="no enabled rule"):
        daily.report(DAY, NULLS | {"enabled": False})


@pytest.mark.parametrize(("strength", "third"), [("strong", "red"), ("weak", "pass")])
def test_a_schema_is_compared_with_the_last_accepted_run(daily, strength, third):
    rule = {"check": "schema", "strength": strength}
    assert [daily.check(DAY, rule).status for _ in range(2)] == ["no_baseline", "pass"]
    daily.run("ALTER TABLE t RENAME COLUMN amount TO total")
    changed = daily.check(DAY, rule)
    assert (changed.status, changed.details["missing"], changed.details["extra"]) == ("red", ["amount"], ["total"])
    assert [daily.check("2026-01-03", rule).status for _ in range(2)] == [third, third]


@pytest.mark.parametrize(
    ("newest", "zone", "seconds"),
    [
        ("2026-03-08 01:00:00", "America/New_York", 4 * 3600),  # the clocks go forward in between
        ("2026-03-08 01:00:00", "Asia/Shanghai", 5 * 3600),
        ("2026-03-08T01:00:00+08:00", "UTC", 13 * 3600),
        ("2026030805", "UTC", 3600),
        ("1772949540", "UTC", 60),
        ("1772949599500", "UTC", 0.5),
    ],
)
def test_freshness_reads_times_as_they_are_stored(daily, newest, zone, seconds):
    daily.load("20260308", 1, region=newest)
    rule = {"check": "freshness", "column": "region", "expect": "value < 1d"}
    assert daily.check("2026-03-08T06:00", rule, timezone=zone).value == seconds


def test_a_time_is_not_compared_with_any_number(daily):
    daily.load("20260102", 1, region="2026-01-02")
    result = daily.check(DAY, {"check": "max", "column": "region", "expect": "value > 2027"})
    assert (result.status, result.value) == ("error", "2026-01-02")


def test_table_size(daily):
    daily.load("20260102", 5000)
    result = daily.check(DAY, {"check": "table_size", "expect": "value between 50KB and 1MB"}, partition=None)
    assert result.status == "pass"


def test_the_tables_name_is_filled_in_all_sql_and_is_plain_inside_a_text(daily):
    daily.load("20260102", 2, region="t", amount=1)
    daily.load("20260102", 1, region="cn", amount=9)
    rules = [
        {"check": "custom_sql", "sql": "SELECT COUNT(*) FROM ${tableName} WHERE region = '${tableName}'"},
        {"check": "row_count", "where": "region = '${tableName}'"},
        {"check": "invalid_count", "column": "amount", "condition": "$1 > (SELECT AVG(amount) FROM ${tableName})"},
    ]
    report = daily.report(DAY, *(rule | {"expect": "value = 0"} for rule in rules))
    assert [(result.status, result.value) for result in report.results] == [("red", 2)] * 3
    other = {"table": "t", "where": "region = '${tableName}'"}
    with pytest.raises(UsageError, match="could mean either table"):
        daily.check(DAY, {"check": "cross_table_diff", "other": other})
