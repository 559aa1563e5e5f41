"""Each check against a plain Python computation, on random small tables.

The tables are the groups of one real table, so that an engine answers for all of them in a few queries.
"""

import random
import re
from datetime import datetime, timedelta
from fractions import Fraction

import pytest

from airflow_dq_provider import run_checks
from airflow_dq_provider.model.values import to_json

TABLES = 30
AT = datetime(2026, 1, 2)
KNOWN_KEYS = [-1, 0, 2, None]


def known(rows, position):
    return [row[position] for row in rows if row[position] is not None]


def is_outside(text, low, high):
    return not re.fullmatch(r"-?\d+(\.\d+)?", text) or not low <= Fraction(text) <= high


def surplus(keys):
    return len(keys) - len(set(keys))


# A row is (a, b, s, t). None stands for an error.
CHECKS = {
    "row_count": ({"check": "row_count"}, len),
    "null_count": ({"check": "null_count", "columns": ["a", "s"]}, lambda rows: sum(None in r[::2] for r in rows)),
    "blank": (
        {"check": "null_count", "column": "s", "blank": True},
        lambda rows: sum(not (row[2] or "").strip() for row in rows),
    ),
    "duplicate_count": (
        {"check": "duplicate_count", "columns": ["a", "b"]},
        lambda rows: surplus([r[:2] for r in rows]),
    ),
    "ignore_nulls": ({"check": "duplicate_count", "column": "a", "ignore_nulls": True}, lambda r: surplus(known(r, 0))),
    "distinct_count": ({"check": "distinct_count", "column": "b"}, lambda rows: len(set(known(rows, 1)))),
    "range": (
        {"check": "invalid_count", "columns": ["a", "b"], "min": -1, "max": 1},
        lambda rows: sum(any(abs(value or 0) > 1 for value in row[:2]) for row in rows),
    ),
    "range on text": (
        {"check": "invalid_count", "column": "s", "min": 0, "max": 9},
        lambda rows: sum(is_outside(text, 0, 9) for text in known(rows, 2)),
    ),
    "values": (
        {"check": "invalid_count", "column": "s", "values": ["x", "9"], "nulls": "invalid"},
        lambda rows: sum(row[2] not in {"x", "9"} for row in rows),
    ),
    "regex": (
        {"check": "invalid_count", "column": "s", "regex": r"\d|x"},
        lambda rows: sum(not re.fullmatch(r"\d|x", text) for text in known(rows, 2)),
    ),
    "condition": (
        {"check": "invalid_count", "columns": ["a", "b"], "condition": "$1 <= $2"},
        lambda rows: sum(None not in row[:2] and row[0] > row[1] for row in rows),
    ),
    "orphan_count": (
        {"check": "orphan_count", "column": "a", "other": {"table": "keys", "column": "k"}},
        lambda rows: sum(key not in KNOWN_KEYS for key in known(rows, 0)),
    ),
    "cross_table_diff": (
        {"check": "cross_table_diff", "other": {"table": "own", "where": "a > 0"}},
        lambda rows: len(rows) - sum(key > 0 for key in known(rows, 0)),
    ),
    "min": ({"check": "min", "column": "a"}, lambda rows: min(known(rows, 0), default=None)),
    "max": ({"check": "max", "column": "b"}, lambda rows: max(known(rows, 1), default=None)),
    "sum": ({"check": "sum", "column": "a"}, lambda rows: sum(known(rows, 0)) if known(rows, 0) else None),
    "avg": (
        {"check": "avg", "column": "b"},
        lambda rows: Fraction(sum(known(rows, 1)), len(known(rows, 1))) if known(rows, 1) else None,
    ),
    "freshness": (
        {"check": "freshness", "column": "t"},
        lambda rows: (AT - max(known(rows, 3))).total_seconds() if known(rows, 3) else None,
    ),
}


@pytest.fixture(scope="module")
def tables():
    chance = random.Random(20260102)
    numbers, texts = [None, -2, -1, 0, 1, 2], [None, "", " ", "x", "X", "9", "10", "-1", "0.5", "9x"]

    def row():
        moment = chance.choice([None, AT - timedelta(seconds=chance.randrange(10**6))])
        return chance.choice(numbers), chance.choice(numbers), chance.choice(texts), moment

    return [[row() for _ in range(chance.randint(1, 8))] for _ in range(TABLES)]


@pytest.fixture(scope="module")
def results(engine, tables, module_store):
    types = {"n": "int", "a": "int", "b": "bigint", "s": "text", "t": "timestamp"}
    names = {
        "own": engine.table(types, [(n, *row) for n, rows in enumerate(tables) for row in rows]),
        "keys": engine.table({"k": "int"}, [(key,) for key in KNOWN_KEYS * 2]),
    }
    # No value meets this `expect`, so every group is listed with its value.
    rules = [{"name": name, "group_by": "n", "expect": "value = 0.123", **rule} for name, (rule, _) in CHECKS.items()]
    for rule in rules:
        if other := rule.get("other"):
            rule["other"] = other | {"table": names[other["table"]]}
    report = run_checks({"table": names["own"], "timezone": "UTC", "rules": rules}, url=engine.url, at=AT, trial=True)
    return {result.rule: result for result in report.results}


@pytest.mark.parametrize("name", CHECKS)
def test_the_engine_agrees_with_python(results, tables, name):
    assert "groups" in results[name].details, results[name].message
    measured = {int(entry["group"]["n"]): entry["value"] for entry in results[name].details["groups"]}
    assert measured == {n: to_json(CHECKS[name][1](rows)) for n, rows in enumerate(tables)}
