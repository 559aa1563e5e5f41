"""Types, values and partitions that real warehouses have and tidy examples lack."""

import uuid
from datetime import date, datetime

import pytest

from airflow_dq_provider import run_checks
from airflow_dq_provider.model.errors import UsageError
from tests.checks.test_keyed_diff import counts, diff
from tests.engines import make_engine

YESTERDAY = "dt=$[yyyymmdd-1]"


def check(engine, table, *rules, **options):
    monitor = {"table": table, "timezone": "Asia/Shanghai", "rules": list(rules)} | options
    report = run_checks(monitor, url=engine.url, at=datetime(2026, 1, 3), trial=True)
    return [(result.status, result.value) for result in report.results]


def invalid(column, **options):
    return {"check": "invalid_count", "column": column, **options}


@pytest.mark.parametrize("never", ["infinity", "9999-12-31 23:59:59+00"])
def test_the_end_of_time_is_not_fresh(duckdb, never):
    table = duckdb.table({"t": "timestamptz"}, [(never,), ("2020-01-01 00:00:00+00",)])
    rules = [
        {"check": "freshness", "column": "t", "red": "value > 1d"},
        {"check": "max", "column": "t", "red": "value > 20260103"},
    ]
    assert [status for status, _ in check(duckdb, table, *rules)] == ["error", "red"]


@pytest.mark.parametrize("kind", ["date", "timestamp"])
@pytest.mark.parametrize(("value", "rows"), [("9999-12-31", 1), ("$[yyyy-mm-1m]", 2), ("202511..202512", 3)])
def test_a_day_or_a_month_of_times(duckdb, kind, value, rows):
    days = [date(2025, 11, 30), date(2025, 12, 1), date(2025, 12, 31), date(2026, 1, 1), date.max]
    table = duckdb.table({"t": kind}, [(day,) for day in days])
    assert check(duckdb, table, {"check": "row_count"}, partition=f"t={value}") == [("pass", rows)]


@pytest.mark.parametrize("width", [1, 2])
def test_a_range_of_hours_kept_as_text(duckdb, width):
    table = duckdb.table({"hh": "text"}, [(str(hour).zfill(width),) for hour in range(24)])
    for hours, rows in {"0..23": 24, "00..23": 24, "0..5": 6, "10..23": 14}.items():
        assert check(duckdb, table, {"check": "row_count"}, partition=f"hh={hours}") == [("pass", rows)]


def test_a_rise_beyond_a_float(duckdb):
    table = duckdb.table({"dt": "text", "x": "double"}, [("20260101", 1e-300), ("20260102", 1e300)])
    rule = {"check": "sum", "column": "x", "red": "rise > 5%"}
    assert check(duckdb, table, rule, partition=YESTERDAY) == [("red", 1e300)]


def test_the_worst_group_of_decimals(duckdb):
    table = duckdb.table({"g": "int", "x": "decimal(5,2)"}, [(1, 2), (2, 9), (3, 3)])
    assert check(duckdb, table, {"check": "sum", "column": "x", "group_by": "g", "red": "value > 1"}) == [("red", 9)]


def test_a_remembered_schema_has_no_history_to_learn_from(duckdb):
    with pytest.raises(UsageError, match="last accepted run"):
        check(duckdb, "t", {"check": "schema", "expect": "dynamic"})


def test_sqlite_names_a_misspelt_column_and_a_bad_regex(daily):
    daily.load("20260102", 1, region='say "hi"')
    conditions = ['"amout" > 0', """"amount" > 0 AND region = 'say "hi"'"""]
    rules = [*(invalid("amount", condition=condition) for condition in conditions), invalid("region", regex="(")]
    misspelt, quoted, regex = daily.report("2026-01-02", *rules).results
    assert (misspelt.status, "amout" in misspelt.message, quoted.status) == ("error", True, "pass")
    assert "regex is not valid" in regex.message


@pytest.mark.parametrize(
    "times", [("2026-01-02T01:00:00", "2026-01-02 23:00:00"), ("2026-01-02T01:00:00+08:00", "2026-01-02 15:00:00Z")]
)
def test_sqlite_times_in_several_spellings(request, times):
    sqlite = make_engine("sqlite", request)
    table = sqlite.table({"t": "timestamp"}, [(time,) for time in times])
    rules = [{"check": "row_count"}, {"check": "freshness", "column": "t", "red": "value > 1h"}]
    found = check(sqlite, table, *rules, invalid("t", max="2026-01-02 22:00"), partition="t=$[yyyymmdd-1]")
    assert found == [("pass", 2), ("pass", 3600), ("red", 1)]


def test_a_case_blind_column_on_duckdb(duckdb):
    table = duckdb.table({"g": "text collate nocase", "id": "int"}, [("a", 1), ("A", 1)])
    rules = [{"check": "row_count", "group_by": "g"}, {"check": "duplicate_count", "column": "id", "group_by": "g"}]
    assert check(duckdb, table, invalid("g", values=["a"]), *rules) == [("red", 1), ("pass", 1), ("red", 1)]


def test_an_empty_other_side_names_its_partition(daily):
    daily.load("20260102", 1)
    result = daily.check("2026-01-02", {"check": "cross_table_diff", "other": {"table": "t", "partition": "dt=1"}})
    assert "1 row here and 0 in t dt=1" in result.message


def test_a_decimal_without_a_scale_has_none(duckdb):
    table = duckdb.table({"a": "decimal(10,0)", "b": "decimal(10,2)"})
    assert check(duckdb, table, {"check": "schema", "columns": dict.fromkeys("ab", "numeric(10)")}) == [("red", 1)]


@pytest.mark.engine
def test_a_missing_earlier_partition_is_no_error(postgres):
    table = f"{postgres.make_schema()}.daily"
    postgres.run(f"CREATE TABLE {table} (dt text) PARTITION BY LIST (dt)")
    postgres.run(f"CREATE TABLE {table}_2 PARTITION OF {table} FOR VALUES IN ('20260102')")
    postgres.run(f"INSERT INTO {table} VALUES ('20260102')")
    ratio = "SELECT 1 / COUNT(*) FROM ${tableName} WHERE dt = '$[yyyymmdd-1]'"
    rules = [{"check": "table_size", "red": "drop > 5%"}, {"check": "custom_sql", "sql": ratio, "red": "drop > 5%"}]
    assert [status for status, _ in check(postgres, table, *rules, partition=YESTERDAY)] == ["no_baseline"] * 2


@pytest.mark.engine
def test_money_uuids_and_booleans(postgres):
    token = "123E4567-E89B-12D3-A456-426614174000"
    table = postgres.table({"m": "money", "u": "uuid", "b": "boolean"}, [("12.5", token, True), ("-1", token, True)])
    rules = [
        invalid("m", min=0),
        {"check": "sum", "column": "m", "expect": "value > 0"},
        {"check": "duplicate_count", "columns": ["m", "u"]},
        invalid("u", values=[token]),
        {"check": "cross_table_diff", "keys": "m", "group_by": ["u", "b"], "other": {"table": table}},
    ]
    assert check(postgres, table, *rules) == [("red", 1), ("pass", 11.5), ("pass", 0), ("pass", 0), ("pass", 0)]


@pytest.mark.engine
def test_bits_zerofill_and_display_widths(mysql, duckdb):
    types = {"id": "int(5) zerofill", "b": "bit(1)", "flag": "boolean", "big": "bigint(20)"}
    table = mysql.table(types, [(42, 1, True, 1), (43, 0, False, 1)])
    rules = [invalid("b", values=["true"]), {"check": "schema", "columns": types | {"id": None}}]
    assert check(mysql, table, *rules) == [("red", 1), ("pass", 0)]
    copy = duckdb.table({"id": "int", "b": "boolean"}, [(42, True), (43, False)])
    assert counts(diff(mysql, table, duckdb, copy, {"group_by": "b"})[0]) == (0, 0, 0)


@pytest.mark.engine
def test_a_zero_date_is_in_no_range(mysql):
    mysql.run("SET sql_mode = ''")
    table = mysql.table({"d": "date"}, [("0000-00-00",), ("2026-01-02",), (None,)])
    assert check(mysql, table, invalid("d", max="2027-01-01")) == [("red", 1)]


@pytest.mark.engine
def test_a_case_blind_group_still_has_its_duplicates(mysql):
    table = mysql.table({"g": "text", "id": "int"}, [("a", 1), ("A", 1)])
    assert check(mysql, table, {"check": "duplicate_count", "column": "id", "group_by": "g"}) == [("red", 1)]


@pytest.mark.parametrize("rule", [{"check": "null_count", "column": "v"}, {"check": "duplicate_count", "column": "k"}])
def test_a_number_and_its_text_are_not_taken_for_one_group(sqlite, rule):
    table = sqlite.table({"k": "int", "v": "int"})
    sqlite.run(f"ALTER TABLE {table} ADD g")
    sqlite.run(f"INSERT INTO {table} VALUES (1, NULL, 1), (1, NULL, 1), (2, 5, '1')")
    assert check(sqlite, table, rule | {"group_by": "g"}) == [("error", None)]


@pytest.mark.parametrize(("name", "outcome"), [("amount", ("red", 1)), ("amuont", ("error", None))])
def test_a_misspelt_name_in_double_quotes_is_not_text(sqlite, name, outcome):
    table = sqlite.table({"amount": "int"}, [(None,)])
    sql = f"""SELECT COUNT(*) -- it's a count\nFROM {table} /* ' */ WHERE "{name}" IS NULL AND '"' = '"'"""
    assert check(sqlite, table, {"check": "custom_sql", "sql": sql, "expect": "value = 0"}) == [outcome]


def test_a_partition_too_long_for_the_store_is_refused_before_it_is_checked(sqlite):
    table = sqlite.table({"p": "text"}, [("x" * 300,)])
    with pytest.raises(UsageError, match="a partition has at most 250 characters"):
        check(sqlite, table, {"check": "row_count"}, partition="p=" + "x" * 300)


def test_rows_that_a_policy_hides_are_not_taken_for_good(postgres):
    table, role = postgres.table({"v": "int"}, [(1,), (None,)]), f"reader_{uuid.uuid4().hex}"
    postgres.run(
        f"CREATE ROLE {role}; GRANT pg_read_all_data TO {role};"
        f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON {table} USING (v = 1)"
    )
    rule = {"check": "null_count", "column": "v"}
    monitor = {"table": table, "rules": [rule, rule | {"name": "seen", "flags": "SET row_security = on"}]}
    whole, seen = run_checks(monitor, url=f"{postgres.url}?options=-crole%3D{role}", trial=True).results
    assert (whole.status, seen.status, seen.rows) == ("error", "pass", 1)
    assert "row-level security" in whole.message
