from decimal import Decimal

import pytest

from airflow_dq_provider import run_checks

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
