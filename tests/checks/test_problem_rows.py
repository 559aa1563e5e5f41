import json
from datetime import datetime

import pytest

from airflow_dq_provider import run_checks
from airflow_dq_provider.cli import main

DAY = "2026-01-02"
RULE = {"name": "filled", "check": "null_count", "column": "amount", "keep_rows": True}


def kept_tables(daily):
    return [name for (name,) in daily.run("SELECT name FROM sqlite_master WHERE name LIKE 'dq_rows%'")]


def test_rows_are_kept_once_however_often_the_rule_runs(engine, capsys):
    bad = 432
    rows = [(n, "two\nlines", None if n < bad else 1) for n in range(bad + 2)]
    table = engine.table({"id": "int", "note": "text", "amount": "int"}, rows)
    for _ in range(2):
        (result,) = run_checks({"table": table, "rules": [RULE]}, url=engine.url, at=datetime(2026, 1, 2)).results
    assert "kept_in" in result.details, result.message
    assert main(["rows", table, "--url", engine.url, "--limit", "1000", "--json"]) == 0
    shown = json.loads(capsys.readouterr().out)
    assert (shown["kept_in"], shown["columns"]) == (result.details["kept_in"], ["id", "note", "amount"])
    assert sorted(map(tuple, shown["rows"])) == rows[:bad]


def test_each_cycle_keeps_its_own_and_a_repair_removes_them(daily):
    for day in ("01", "02"):
        daily.load(f"202601{day}", 2, amount=None)
        daily.check(f"2026-01-{day}", RULE)
    assert len(kept_tables(daily)) == 2
    daily.load("20260102", 2)
    assert "kept_in" not in daily.check(DAY, RULE).details
    assert [daily.run(f"SELECT dt FROM {name}") for name in kept_tables(daily)] == [[("20260101",)] * 2]


def test_only_expired_tables_are_dropped(daily):
    expired, current, unrelated = (
        f"dq_rows_20200101_{'a' * 16}",
        f"dq_rows_29990101_{'a' * 16}",
        "dq_rows_20200101_mine",
    )
    for name in (expired, current, unrelated):
        daily.run(f"CREATE TABLE {name} (x)")
    daily.load("20260102", 1)
    daily.check(DAY, RULE)
    assert kept_tables(daily) == [current, unrelated]


def test_a_trial_keeps_nothing_and_a_failure_to_keep_changes_no_verdict(daily):
    daily.load("20260102", 1, amount=None)
    daily.check(DAY, RULE, trial=True)
    assert kept_tables(daily) == []
    result = daily.check(DAY, RULE | {"keep_in": "nowhere"})
    assert (result.status, "could not be kept" in result.message) == ("red", True)


@pytest.mark.parametrize("keeps", [True, False])
def test_row_contents_reach_the_terminal_but_not_the_store(daily, capsys, tmp_path, keeps):
    daily.load("20260102", 3, region="Confidential", amount=None)
    daily.check(DAY, RULE | {"keep_rows": keeps})
    assert main(["rows", "t", "--url", daily.url, "--limit", "2"]) == 0
    title, header, *rows, more = capsys.readouterr().out.splitlines()
    assert ("as kept" in title, header.split(), "raise --limit" in more) == (keeps, ["dt", "region", "amount"], True)
    assert [row.split() for row in rows] == [["20260102", "Confidential", "NULL"]] * 2
    assert b"Confidential" not in (tmp_path / "store.db").read_bytes()


def test_two_monitors_of_a_table_keep_their_own_rows(daily):
    daily.load("20260102", 2, region="cn", amount=None)
    daily.load("20260102", 2, region="us")
    for region in ("cn", "us"):
        daily.check(DAY, RULE, where=f"region = '{region}'")
    assert len(kept_tables(daily)) == 1
    assert main(["rows", "t", "--url", daily.url]) == 0


def test_a_repaired_result_has_no_rows_to_show(daily, capsys):
    for amount in (None, 1):
        daily.load("20260102", 2, amount=amount)
        daily.check(DAY, RULE)
    assert main(["rows", "t", "--url", daily.url]) == 2
    assert "no such red or orange result" in capsys.readouterr().err


def test_bytes_and_infinity_are_valid_json(daily, capsys):
    daily.load("20260102", 1, region=b"ab", amount=float("inf"))
    daily.check(DAY, {"check": "invalid_count", "column": "amount", "max": 1})
    assert main(["rows", "t", "--url", daily.url, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["rows"] == [["20260102", "6162", "inf"]]
