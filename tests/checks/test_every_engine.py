"""Every check on every engine. The rules run as one monitor, since some engines take seconds for a query."""

import json
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

import pytest

from airflow_dq_provider import run_checks

NAN = float("nan")
LONG_NAME = "a_very_long_column_name_" + "x" * 36
AWKWARD = r"""it's "a" \d 100% :name ${x} {y}"""
AT = datetime(2026, 1, 3, 6)

# Six rows in dt=20260102. Each column is (type, values).
COLUMNS = {
    "id": ("int", [1, 2, 3, 4, 5, 6]),
    "letter": ("text", ["a", "a", "b", "b", "b", "c"]),
    "left_part": ("text", ["a|b", "a", "ab", "a", "1", "11"]),
    "right_part": ("text", ["c", "b|c", "c", "bc", "11", "1"]),
    "one": ("int", [1, 1, 2, 3, 4, 5]),
    "sparse": ("int", [None, None, 1, 2, 3, 4]),
    "nothing": ("int", [None] * 6),
    "signed": ("int", [-1, 0, 1, 2, 3, None]),
    "big": ("bigint", [2**63 - 1, 2**53 + 1, 2**53, 1, 1, 1]),
    "money": (
        "decimal(30,10)",
        [Decimal("12345678901234567890.0000000001"), *map(Decimal, ["0.1", "0.2", "0", "0", "0"])],
    ),
    "ratio": ("double", [0.5, 0.25, 0.1, None, 1.0, 0.0]),
    "single": ("float", [0.1, 0.1, 0.0, 0.0, 0.0, 0.2]),
    "digits": ("text", ["9", "1000", "500", "abc", None, " 12 "]),
    "word": ("text", ["ok", "OK", None, "ok\tok", "not ok", "ok"]),
    "answer": ("text", ["NO", "on", "01", "1.10", "1.1", "no"]),
    "spaces": ("text", ["", " ", "\u3000", None, "x", " x"]),
    "padded": ("char(4)", ["ab", "ab", "abcd", "ab", "ab", None]),
    "awkward": ("text", [AWKWARD] * 5 + ["other"]),
    "day": ("date", [date(2026, 1, 2)] * 4 + [date(2025, 12, 31), None]),
    "day_text": ("text", ["2026-01-02", "2026-01-01", "2025-12-31", "2026-01-02", None, "2026-01-02"]),
    "mixed_days": ("text", ["2026-01-02", "31/12/1999", *[None] * 4]),
    "moment": ("timestamp", [datetime(2026, 1, 3, hour) for hour in (0, 1, 2, 3, 4, 4)]),
    "flag": ("boolean", [True, True, False, None, True, True]),
    "order": ("int", [1, None, 1, 1, 1, 1]),
    "offset": ("int", [1, 1, None, 1, 1, 1]),
    "1_code": ("int", [1, 1, 1, None, 1, 1]),
    "MixedCase": ("int", [1, 1, 1, 1, None, 1]),
    LONG_NAME: ("int", [1, 1, 1, 1, 1, None]),
    "mail": ("text", ["a.b+c@x-y.org", "a@b", "a..b@x.org", "a@x.org ", None, "o'n@mail.example.cn"]),
    "calendar": ("text", ["2024-02-29", "2023-02-29", "1900-02-29", "2000-02-29", "2026-04-31", "2026-12-31"]),
    "price": ("text", ["¥1,234.50", "12", "-$3.5", "1,23", "1.234", "$"]),
    "token": ("text", ["123e4567-e89b-12d3-A456-426614174000", "123e4567e89b12d3a456426614174000", *[None] * 4]),
    "phone": (
        "text",
        ["13800138000", "+86 13800138000", "12800138000", "010-62345678", "0571-88888888-12", "1380013800"],
    ),
    "card": (
        "text",
        ["11010519491231002X", "110105194912310021", "11010519490231002X", "x", None, "11010519491231002x"],
    ),
}
WITHOUT_NAN = {"sqlite", "mysql"}


@dataclass
class Case:
    rule: dict
    value: object
    status: str | None = None  # by default, red unless the value is 0
    ids: list | None = None  # of the rows that `rows_sql` returns
    says: str = ""
    not_on: frozenset = frozenset()


def invalid(column, **options):
    return {"check": "invalid_count", "column": column, **options}


def duplicates(*columns, **options):
    return {"check": "duplicate_count", "columns": list(columns), **options}


def aggregate(check, column, expect, **options):
    return {"check": check, "column": column, "expect": expect, **options}


def custom(sql, expect="value = 0"):
    return {"check": "custom_sql", "sql": sql, "expect": expect}


CASES = {
    "rows": Case({"check": "row_count"}, 6, "pass"),
    "rows under where": Case({"check": "row_count", "where": "id > 4", "expect": "value = 2"}, 2, "pass"),
    "surplus rows": Case(duplicates("letter"), 3, ids=[1, 2, 3, 4, 5], says="surplus"),
    "a NULL in a key": Case(duplicates("one", "sparse"), 1, ids=[1, 2]),
    "a NULL in a key, ignored": Case(duplicates("one", "sparse", ignore_nulls=True), 0),
    "a NULL key": Case(duplicates("sparse"), 1),
    "a NULL key, ignored": Case(duplicates("sparse", ignore_nulls=True), 0),
    "keys alike once joined": Case(duplicates("left_part", "right_part"), 0),
    "distinct": Case({"check": "distinct_count", "column": "sparse", "expect": "value = 4"}, 4, "pass"),
    "nulls": Case({"check": "null_count", "columns": ["sparse", "signed"]}, 3),
    "blanks": Case({"check": "null_count", "column": "spaces", "blank": True}, 4),
    "awkward names": Case(
        {"check": "null_count", "columns": ["order", "offset", "1_code", "mixedcase", LONG_NAME]},
        5,
        ids=[2, 3, 4, 5, 6],
    ),
    "zero is a bound": Case(invalid("signed", min=0), 1, ids=[1]),
    "NULL as invalid": Case(invalid("signed", min=0, nulls="invalid"), 2),
    "a bound between integers": Case(invalid("signed", max="1.5"), 2),
    "a bound beyond a double": Case(invalid("big", max=2**53), 2),
    "a bound on a short float": Case(invalid("single", max="0.1"), 1),
    "text as numbers": Case(invalid("digits", max=500), 2),
    "bounds on dates": Case(invalid("day", min="$[yyyy-mm-dd-1]", max="2026-01-02"), 1),
    "bounds on dates kept as text": Case(invalid("day_text", min="2026-01-01"), 1),
    "bounds on timestamps": Case(invalid("moment", max="2026-01-03 02:00:00"), 3),
    "a regex is whole and minds case": Case(invalid("word", regex="ok"), 3),
    "a regex with alternatives": Case(invalid("word", regex=r"o\w|OK"), 2),
    "a regex with awkward signs": Case(invalid("awkward", regex=r"""it's "a" \\d \d+% :name \$\{x\} \{y\}"""), 1),
    "values as typed": Case(invalid("answer", values=["NO", "on", "01", "1.10"]), 2),
    "awkward values": Case(invalid("awkward", values=[AWKWARD]), 1, ids=[6]),
    "number values": Case(invalid("one", values=["01", 2, "3.0"]), 2),
    "boolean values": Case(invalid("flag", values=["true"]), 1),
    "a value of another type": Case(invalid("one", values=["x"]), None, "error", says="'x' is not a value"),
    "a condition": Case(
        {"check": "invalid_count", "columns": ["one", "sparse"], "condition": "$1 = $2 + 1"}, 0, says="unknown in 2"
    ),
    "a condition sees NULL": Case(invalid("sparse", condition="$1 IS NOT NULL"), 2),
    "unknown as invalid": Case(invalid("sparse", condition="$1 > 1", nulls="invalid"), 3),
    "emails": Case(invalid("mail", format="email"), 3),
    "dates": Case(invalid("calendar", format="date"), 3),
    "numbers": Case(invalid("price", format="numeric"), 4),
    "money": Case(invalid("price", format="currency"), 3),
    "uuids": Case(invalid("token", format="uuid"), 1),
    "mobiles": Case(invalid("phone", format="cn_mobile"), 4),
    "landlines": Case(invalid("phone", format="cn_landline"), 4),
    "identity cards": Case(invalid("card", format="cn_id_card"), 3),
    "OR stays in the partition": Case(invalid("signed", min=0, where="one = 1 OR one = 9"), 1, ids=[1]),
    "where narrows the share": Case(invalid("signed", min=2, where="id = 4", red="value > 0%"), 0),
    "where keeps nothing": Case(invalid("signed", min=2, where="id = 99", red="value > 0%"), 0),
    "min": Case(aggregate("min", "signed", "value >= 0"), -1, "red"),
    "min of NULLs": Case(aggregate("min", "nothing", "value >= 0"), None, "error", says="NULL in all 6 rows"),
    "max beyond a double": Case(aggregate("max", "big", f"value < {2**63 - 1}"), 2**63 - 1, "red"),
    "max of text numbers": Case(aggregate("max", "digits", "value = 1000", where="id < 4"), 1000, "pass"),
    "max of other text": Case(aggregate("max", "digits", "value > 0"), None, "error", says="not a number in 1 row"),
    "max of a date": Case(aggregate("max", "day", "value >= 20260102"), "2026-01-02", "pass"),
    "min of a date kept as text": Case(aggregate("min", "day_text", "value >= 20260101"), "2025-12-31", "red"),
    "min of dates among other text": Case(
        aggregate("min", "mixed_days", "value >= 20260101"), None, "error", says="not a time"
    ),
    "a sum beyond 64 bits": Case(aggregate("sum", "big", "value > 0"), 2**63 + 2**54 + 3, "pass", not_on={"sqlite"}),
    "a sum of decimals": Case(
        aggregate("sum", "money", "value > 12345678901234567890.3"),
        "12345678901234567890.3000000001",
        "pass",
        not_on={"sqlite"},
    ),
    "avg": Case(aggregate("avg", "sparse", "value = 2.5"), 2.5, "pass"),
    "avg is not rounded": Case(aggregate("avg", "one", "value < 2.66666666666666667"), 8 / 3, "pass"),
    "freshness": Case(aggregate("freshness", "moment", "value < 2h"), 7200, "red"),
    "freshness of a date": Case(aggregate("freshness", "day", "value <= 30h"), 108_000, "pass"),
    "freshness of text": Case(aggregate("freshness", "day_text", "value <= 30h"), 108_000, "pass"),
    "groups": Case({"check": "null_count", "column": "sparse", "group_by": "letter"}, 2, says="letter=a"),
    "groups mind letter case": Case(
        {"check": "row_count", "group_by": "word", "where": "id < 3", "expect": "value = 1"}, 1, "pass", says="2 groups"
    ),
    "a regex on padded text": Case(invalid("padded", regex="ab"), 1),
    "duplicates in padded groups": Case(duplicates("one", group_by="padded"), 1, says="padded=ab: 1 of 4 rows"),
    "duplicates in groups": Case(duplicates("one", group_by="letter"), 1, says="1 of 3 groups"),
    "orphans beside a NULL": Case(
        {"check": "orphan_count", "column": "sparse", "other": {"table": "OTHER", "column": "id"}}, 2, ids=[5, 6]
    ),
    "orphans against text": Case(
        {"check": "orphan_count", "column": "big", "other": {"table": "OTHER", "column": "code"}}, 2
    ),
    "half the rows": Case(
        {"check": "cross_table_diff", "other": {"table": "OTHER"}, "red": "value > 1%"}, 6, says="50%"
    ),
    "the direction": Case({"check": "cross_table_diff", "other": {"table": "OTHER"}, "red": "rise > 0"}, 6, "pass"),
    "zero is a value": Case(custom("SELECT 0", "value between 0 and 1"), 0),
    "awkward custom SQL": Case(custom("SELECT LENGTH('100% :name ${x} {y}');", "value = 19"), 19, "pass"),
    "custom SQL with dates": Case(
        custom("SELECT COUNT(*) FROM ${tableName} WHERE dt = '$[yyyymmdd-2]'", "value = 2"), 2, "pass"
    ),
    "custom SQL gives text": Case(custom("SELECT '0'"), None, "error", says="text"),
    "custom SQL gives two columns": Case(custom("SELECT 0, 1"), None, "error", says="2 columns"),
    "custom SQL gives many rows": Case(custom("SELECT 0 FROM ${tableName}"), None, "error", says="more than one row"),
    "a dropped column": Case(invalid("sined", min=0), None, "error", says="did you mean 'signed'"),
    "a fluctuation on the first day": Case({"check": "row_count", "red": "rise > 199%"}, 6, says="up 200% from 2"),
    "a mean on the first day": Case({"check": "row_count", "baseline": "mean_3d", "red": "rise != 4.5"}, 6, "pass"),
    "the schema": Case({"check": "schema", "columns": {"id": "int", "one": "date", "gone": None}}, len(COLUMNS) + 1),
}


@pytest.fixture(scope="module")
def table(engine):
    types = {name: kind for name, (kind, _) in COLUMNS.items()} | {"dt": "text"}
    rows = list(zip(*(values for _, values in COLUMNS.values()), strict=True))
    earlier = [(*rows[0], "20260101"), (*rows[0], "20260101"), (*rows[0], "20251230")]
    return engine.table(types, [*((*row, "20260102") for row in rows), *earlier], partition_by=["dt"])


@pytest.fixture(scope="module")
def check(engine, table, module_store):
    def run(rules, **options):
        monitor = {"table": table, "partition": "dt=$[yyyymmdd-1]", "timezone": "UTC", "rules": rules} | options
        return run_checks(monitor, url=engine.url, at=AT, trial=True)

    return run


@pytest.fixture(scope="module")
def results(engine, check):
    other = engine.table({"id": "int", "code": "text"}, [(1, str(2**53)), (2, "1"), (None, None)] * 4)
    rules = [{"name": name, **case.rule} for name, case in CASES.items() if engine.name not in case.not_on]
    report = check(json.loads(json.dumps(rules).replace("OTHER", json.dumps(other)[1:-1])))
    return {result["rule"]: result for result in json.loads(json.dumps(report.to_dict()))["results"]}


@pytest.mark.parametrize("name", CASES)
def test_case(engine, results, name):
    case = CASES[name]
    if engine.name in case.not_on:
        pytest.skip(f"{engine.name} has no such numbers")
    result = results[name]
    assert (result["status"], result["value"]) == (case.status or ("red" if case.value else "pass"), case.value), result
    assert case.says in result["message"]
    if case.ids is not None:
        assert sorted(row[0] for row in engine.rows(result["rows_sql"])) == case.ids


def test_a_fault_in_a_shared_query_stays_with_its_rule(check):
    rules = [{"check": "row_count"}, invalid("id", condition="no_such_function($1) = 1"), invalid("id", max=5)]
    results = check(rules).results
    assert [(result.status, result.value) for result in results] == [("pass", 6), ("error", None), ("red", 1)]
    assert "no_such_function" in results[1].message.lower()


def test_a_misspelt_partition_is_never_a_pass(check):
    rules = [
        {"check": "null_count", "column": "id"},
        aggregate("freshness", "moment", "value < 1d"),
        {"check": "row_count", "orange": "value > 100"},
    ]
    report = check(rules, partition="dt=$[yyyy-mm-dd-1]")
    assert [result.status for result in report.results] == ["error", "error", "red"]
    assert all(
        "dt=2026-01-02 has no rows" in result.message and "dt=20260102" in result.message for result in report.results
    )
    assert report.blocked


def test_ranges_and_wildcards(check):
    assert check([{"check": "row_count"}], partition="dt=$[yyyymmdd-3]..$[yyyymmdd-1]").results[0].value == 8
    assert check([{"check": "row_count"}], partition="dt=*").results[0].value == 9


def test_nan_is_in_no_range_and_no_aggregate(engine, check):
    if engine.name in WITHOUT_NAN:
        pytest.skip(f"{engine.name} stores no NaN")
    name = engine.table({"x": "double"}, [(NAN,), (1.0,), (None,)])
    rules = [invalid("x", min=0), invalid("x", max=5), aggregate("min", "x", "value > 0")]
    results = check(rules, table=name, partition="NOTAPARTITIONTABLE").results
    assert [(result.status, result.value) for result in results] == [("red", 1), ("red", 1), ("error", None)]


def test_a_chinese_column_name(engine, check):
    if engine.name == "hive":
        pytest.skip("Hive 2 takes only ASCII names")
    name = engine.table({"金额": "int"}, [(-5,), (1,)])
    (result,) = check([invalid("金额", min=0)], table=name, partition="NOTAPARTITIONTABLE").results
    assert (result.value, engine.rows(result.rows_sql)) == (1, [(-5,)])


def test_duplicates_follow_the_tables_own_equality(engine, check):
    name = engine.table({"k": "text"}, [("a",), ("A",)])
    rules = [duplicates("k"), invalid("k", regex="a"), invalid("k", values=["a"])]
    results = check(rules, table=name, partition="NOTAPARTITIONTABLE").results
    assert [result.value for result in results] == [int(engine.name == "mysql"), 1, 1]
