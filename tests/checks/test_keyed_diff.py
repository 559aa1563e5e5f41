"""cross_table_diff with keys: inside each engine, and from DuckDB to each engine."""

import random
from collections import Counter
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from airflow_dq_provider.checks.diff import across
from airflow_dq_provider.checks.monitors import build_monitor
from airflow_dq_provider.checks.run import check_monitor
from airflow_dq_provider.warehouses.pool import Warehouses
from airflow_dq_provider.warehouses.urls import source_from_url
from tests.engines import make_engine

TYPES = {
    "id": "bigint",
    "price": "decimal(20,10)",
    "ratio": "double",
    "seen": "timestamp",
    "day": "date",
    "flag": "boolean",
    "a": "text",
    "b": "text",
    "number_text": "text",
}
# The same data as a sync would leave it: other scales and other types.
COPY_TYPES = TYPES | {"price": "decimal(12,8)", "day": "timestamp", "flag": "int", "number_text": "decimal(5,2)"}
ROW = {
    "price": Decimal("100.5"),
    "ratio": 0.3,
    "seen": datetime(2026, 1, 2, 3, 4, 50, 120000),
    "day": date(2026, 1, 10),
    "flag": True,
    "a": "金额|~",
    "b": "",
    "number_text": "1.50",
}
EQUAL = [
    {},
    dict.fromkeys(ROW),
    {"price": Decimal(0), "ratio": 0.0, "seen": datetime(2026, 1, 10), "flag": False, "number_text": "0"},
    {"price": Decimal("0.00000001"), "ratio": 1e-300, "number_text": "-0.5"},
    {"price": Decimal(-1000), "ratio": -(2.0**70)},
]
# What the copy has in place of ROW's values.
CHANGED = [
    {"price": Decimal("100.50000001")},
    {"ratio": 0.1 + 0.2},
    {"seen": datetime(2026, 1, 2, 3, 4, 50, 121000)},
    {"flag": False},
    {"b": None},
    {"a": "金额", "b": "~|"},
    {"a": "金额|~ "},
    {"ratio": None},
]


def as_copy(row):
    day, flag, number = row["day"], row["flag"], row["number_text"]
    return row | {
        "day": day and datetime(day.year, day.month, day.day),
        "flag": None if flag is None else int(flag),
        "number_text": number and Decimal(number),
    }


def numbered(changes, start):
    return [ROW | change | {"id": start + position} for position, change in enumerate(changes)]


SHARED = [*numbered(EQUAL, 2**53), ROW | {"id": None}]
# 200 is extra, 201 missing, and 202 has two surplus copies.
OWN = [*SHARED, *numbered([{}] * len(CHANGED), 100), ROW | {"id": 200}, *[ROW | {"id": 202}] * 3]
COPY = [as_copy(row) for row in (*SHARED, *numbered(CHANGED, 100), ROW | {"id": 201}, ROW | {"id": 202})]


def diff(own, table, other, other_table, *variants, zone="UTC"):
    sources = {"own": source_from_url(own.url), "other": source_from_url(other.url)}
    compared = {"table": other_table, "conn_id": "own" if other is own else "other"}
    rules = [
        {"name": f"r{n}", "check": "cross_table_diff", "keys": "id", **variant} for n, variant in enumerate(variants)
    ]
    rules = [rule | {"other": compared | rule.get("other", {})} for rule in rules]
    monitor = build_monitor({"table": table, "conn_id": "own", "timezone": zone, "rules": rules})
    with Warehouses(sources.__getitem__) as warehouses:
        at = monitor.local_time(datetime(2026, 1, 2, tzinfo=UTC))
        return check_monitor(monitor, at=at, warehouses=warehouses, store=None).report.results


def counts(result):
    assert result.status != "error", result.message
    return result.details["missing"], result.details["extra"], result.details["changed"]


@pytest.fixture(scope="module")
def own_table(engine):
    return engine.table(TYPES, OWN)


def test_within_one_warehouse(engine, own_table):
    (near,) = diff(engine, own_table, engine, engine.table(COPY_TYPES, COPY), {"tolerance": "1e-9"})
    assert counts(near) == (1, 3, len(CHANGED) - 1)
    if engine.name in {"duckdb", "postgres", "spark"}:
        assert sorted(int(row[0]) for row in engine.rows(near.rows_sql)) == [100, *range(102, 108), 200, 201, 202]


def test_across_two_engines(engine, own_table, duckdb):
    variants = [{"tolerance": "1e-9"}] + [{}] * (engine.name != "hive")
    near, *exact = diff(engine, own_table, duckdb, duckdb.table(COPY_TYPES, COPY), *variants)
    assert (counts(near), near.value, near.rows_sql) == ((1, 3, len(CHANGED) - 1), len(CHANGED) + 3, None)
    assert all(counts(result) == (1, 3, len(CHANGED)) for result in exact)


@pytest.mark.parametrize("seed", range(6))
def test_random_tables_agree_with_python(duckdb, sqlite, monkeypatch, seed):
    monkeypatch.setattr(across, "_BUCKETS", 16)
    monkeypatch.setattr(across, "_ROWS_WORTH_A_SPLIT", 4)
    monkeypatch.setattr(across, "_ROWS_IN_A_BATCH", 5)
    chance = random.Random(seed)

    def rows(count):
        return [(chance.choice([None, *range(40)]), chance.choice([None, "", "a", "A"])) for _ in range(count)]

    shared = rows(100)
    here, there = shared + rows(seed**2), shared + rows(seed * 2)
    only_here = Counter(key for key, _ in (Counter(here) - Counter(there)).elements())
    only_there = Counter(key for key, _ in (Counter(there) - Counter(here)).elements())
    expected = ((only_there - only_here).total(), (only_here - only_there).total(), (only_here & only_there).total())
    types = {"id": "int", "v": "text"}
    table = duckdb.table(types, here)
    for other in (duckdb, sqlite):
        assert counts(diff(duckdb, table, other, other.table(types, there), {})[0]) == expected


@pytest.mark.parametrize("is_within", [True, False])
def test_names_groups_and_an_inclusive_tolerance(duckdb, request, is_within):
    other = duckdb if is_within else make_engine("duckdb", request)
    own = duckdb.table({"id": "int", "g": "text", "v": "decimal(5,2)"}, [(1, "x", 1.01), (2, "y", 1.02), (3, "y", 5)])
    copy = other.table({"k": "text", "g": "text", "w": "decimal(5,2)"}, [("1", "x", 1), ("2", "y", 1), ("3", "y", 5)])
    renamed = {"columns": "v", "tolerance": "0.01", "group_by": "g", "other": {"keys": "k", "columns": "w"}}
    grouped, by_name = diff(duckdb, own, other, copy, renamed, {"other": {"keys": "k"}})
    assert [(entry["group"], entry["value"]) for entry in grouped.details["groups"]] == [({"g": "y"}, 1)]
    assert by_name.message.endswith("only one table has them: v, w")


def test_an_instant_meets_a_zoneless_time_in_the_monitors_zone(engine, sqlite):
    zoned = {
        "postgres": "timestamptz",
        "duckdb": "timestamptz",
        "spark": "timestamp",
        "trino": "timestamp with time zone",
    }
    if engine.name not in zoned:
        pytest.skip(f"{engine.name} takes no time with an offset")
    own = engine.table({"id": "int", "t": zoned[engine.name]}, [(1, "2026-01-02 00:00:00+00:00")])
    copy = sqlite.table({"id": "int", "t": "text"}, [(1, "2026-01-02T08:00:00.000")])
    assert counts(diff(engine, own, sqlite, copy, {}, zone="Asia/Shanghai")[0]) == (0, 0, 0)
    assert counts(diff(engine, own, sqlite, copy, {})[0]) == (0, 0, 1)


@pytest.mark.parametrize("copy_type", ["text", "int"])
def test_a_day_equals_its_eight_digits(duckdb, sqlite, copy_type):
    own = duckdb.table({"id": "int", "dt": "date"}, [(1, date(2026, 1, 2)), (2, date(2026, 1, 2))])
    copy = sqlite.table({"id": "int", "dt": copy_type}, [(1, "20260102"), (2, "20260201")])
    assert counts(diff(duckdb, own, sqlite, copy, {})[0]) == (0, 0, 1)


def test_a_column_that_selects_only_the_other_sides_rows_is_compared(sqlite):
    types = {"id": "int", "created": "timestamp"}
    own, copy = (sqlite.table(types, [(1, datetime(2026, 1, 2, hour))]) for hour in (3, 11))
    assert counts(diff(sqlite, own, sqlite, copy, {"other": {"partition": "created=2026-01-02"}})[0]) == (0, 0, 1)


def test_tables_that_differ_too_widely_are_an_error(duckdb, sqlite, monkeypatch):
    monkeypatch.setattr(across, "MOST_ROWS_FETCHED", 2)
    own, copy = duckdb.table({"id": "int"}, [(1,), (2,)]), sqlite.table({"id": "int"}, [(3,)])
    (result,) = diff(duckdb, own, sqlite, copy, {})
    assert (result.status, "differ too widely" in result.message) == ("error", True)
