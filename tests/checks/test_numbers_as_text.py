import re
from decimal import Decimal
from itertools import product

import pytest

from airflow_dq_provider import run_checks
from airflow_dq_provider.model.values import NUMBER_PATTERN

COLUMNS = {
    "cents": ["0.1", " +.2 ", "0.000"],
    "ids": ["9007199254740993", "9007199254740992", "-00000000000000000001"],
    "wide": ["9" * 30, "1.", "0.00000000000000000001"],
    "floats": ["1e3", "0.1", "2.5E-1"],
    "endless": ["1", "0." + "1" * 30, "1" * 45],
}
CASES = [
    ("sum", "cents", "0.3"),
    ("avg", "cents", "0.1"),
    ("sum", "ids", "18014398509481984"),
    ("max", "ids", "9007199254740993"),
    ("min", "ids", "-1"),
    ("sum", "wide", f"1{'0' * 30}.00000000000000000001"),
    ("min", "wide", "0.00000000000000000001"),
    ("sum", "floats", "1000.35"),
    ("max", "floats", "1000"),
]


@pytest.fixture(scope="module")
def results(engine, module_store):
    table = engine.table(dict.fromkeys(COLUMNS, "text"), [*zip(*COLUMNS.values(), strict=True), [None] * len(COLUMNS)])
    cases = [*CASES, ("max", "endless", "1" * 45)]
    rules = [{"check": check, "column": column, "expect": f"value = {value}"} for check, column, value in cases]
    return run_checks({"table": table, "rules": rules}, url=engine.url, trial=True).results


def test_numbers_kept_as_text_are_exact(results):
    found = [(result.status, Decimal(str(result.value or 0))) for result in results[:-1]]
    assert found == [("pass", Decimal(value)) for *_, value in CASES]


def test_more_digits_than_the_engine_has_are_refused(engine, results):
    if engine.name in {"postgres", "sqlite"}:
        assert results[-1].status == "pass"
    else:
        assert (results[-1].status, "too many digits to be exact in 2 rows" in results[-1].message) == ("error", True)


def test_any_sqlite_client_can_list_the_texts_that_are_no_numbers(daily):
    texts = ["".join(signs) for length in range(6) for signs in product("0-.e \t", repeat=length)]
    texts += ["+1E+3", "1e999", "1e1000", "0x1", "Inf", "1x", "1_000", "１", "9" * 30, f"{2**63}", f"{2**53 + 1}.0"]
    daily.run("INSERT INTO t VALUES ('20260102', ?, 1)", [(text,) for text in [*texts, None]])
    result = daily.check("2026-01-02", {"check": "invalid_count", "column": "region", "min": 0})
    expected = {text for text in texts if not re.fullmatch(f" *{NUMBER_PATTERN} *", text)}
    assert {region for _, region, _ in daily.run(result.rows_sql)} == expected
    assert result.value == len(expected)
