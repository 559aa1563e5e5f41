"""Fluctuations and tiny shares on every engine. test_baselines.py goes through the logic that they share."""

from datetime import datetime

from airflow_dq_provider import run_checks

FLUCTUATION = {"check": "row_count", "orange": "change > 10%", "red": "change > 50%"}


def test_a_rise_of_half_a_fall_to_nothing_and_a_backfill(engine):
    counts = {"20260101": 2, "20260102": 4, "20260103": 6}
    table = engine.table({"n": "int", "dt": "text"}, [(n, dt) for dt in counts for n in range(counts[dt])], ["dt"])
    monitor = {"table": table, "partition": "dt=$[yyyymmdd]", "rules": [FLUCTUATION]}
    results = [run_checks(monitor, url=engine.url, at=datetime(2026, 1, day)).results[0] for day in (3, 4, 2)]
    assert [(result.status, result.value) for result in results] == [("orange", 6), ("red", 0), ("red", 4)]
    assert results[-1].baseline_cycle == "dt=20260101"


def test_a_tiny_share_is_compared_before_rounding(engine):
    digits = engine.table({"n": "int", "k": "int"}, [(n, 0) for n in range(37)])
    numbers = f"(SELECT ((a.n * 37 + b.n) * 37 + c.n) * 37 + d.n AS n FROM {digits} a"
    # Hive refuses a cross join.
    numbers += "".join(f" JOIN {digits} {name} ON {name}.k = a.k" for name in "bcd") + ") numbers"
    engine.run(f"CREATE VIEW {digits}_many AS SELECT n FROM {numbers} WHERE n < 1864458")
    rule = {"check": "invalid_count", "column": "n", "min": 3, "red": "value > 0%"}
    (result,) = run_checks({"table": f"{digits}_many", "rules": [rule]}, url=engine.url).results
    assert (result.status, result.value, result.rows) == ("red", 3, 1_864_458), result.message
    assert "0.0001609%" in result.message
