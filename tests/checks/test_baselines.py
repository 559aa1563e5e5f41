import random
from datetime import date, timedelta

import pytest

FLUCTUATION = {"check": "row_count", "orange": "change > 10%", "red": "change > 50%"}
DYNAMIC = {"check": "row_count", "expect": "dynamic"}


def run_days(daily, counts, rule=FLUCTUATION):
    results = []
    for day, count in enumerate(counts, 1):
        daily.load(f"202601{day:02}", count)
        results.append(daily.check(f"2026-01-{day:02}", rule))
    return results


def load_days(daily, last, counts, **row):
    for back, count in enumerate(reversed(counts)):
        daily.load(f"{date.fromisoformat(last) - timedelta(back):%Y%m%d}", count, **row)


@pytest.mark.parametrize(
    ("counts", "statuses"),
    [
        ([1000, 0], ["no_baseline", "red"]),
        ([1000, 1500], ["no_baseline", "orange"]),
        ([1000, 1501], ["no_baseline", "red"]),
        ([1000, 1100], ["no_baseline", "pass"]),
        ([1000, 100, 100], ["no_baseline", "red", "red"]),
        ([1000, 0, 1000], ["no_baseline", "red", "pass"]),
    ],
)
def test_bad_data_never_becomes_the_baseline(daily, counts, statuses):
    results = run_days(daily, counts)
    assert [result.status for result in results] == statuses
    if counts[-1]:
        assert (results[-1].baseline, results[-1].baseline_cycle) == (1000, "dt=20260101")


def test_a_weak_red_does_not_hold_its_cycle(daily):
    results = run_days(daily, [1000, 100, 100], FLUCTUATION | {"strength": "weak"})
    assert [result.status for result in results] == ["no_baseline", "red", "pass"]


def test_a_cycle_blocked_by_another_rule_is_passed_over(daily):
    load_days(daily, "2026-01-03", [1000, 100, 100])
    assert daily.report("2026-01-02", {"check": "sum", "column": "amount", "expect": "value > 500"}).blocked
    assert daily.check("2026-01-03", FLUCTUATION).baseline_cycle == "dt=20260101"


def test_a_repaired_cycle_serves_again(daily):
    run_days(daily, [1000, 100])
    load_days(daily, "2026-01-03", [990, 980])
    daily.check("2026-01-02", FLUCTUATION)
    assert daily.check("2026-01-03", FLUCTUATION).baseline == 990


def test_a_backfill_looks_at_the_day_before_it(daily):
    run_days(daily, [100, 101, 102, 103])
    assert daily.check("2026-01-02", FLUCTUATION | {"baseline": "previous"}).baseline == 100


@pytest.mark.parametrize(
    ("baseline", "at", "value"),
    [
        ("1d", "2026-02-10", 40),
        ("7d", "2026-02-10", 34),
        ("30d", "2026-02-10", 11),
        ("24h", "2026-02-10", 40),
        ("previous", "2026-02-10", 40),
        ("mean_4d", "2026-02-10", 38.5),
        ("mean_7d", "2026-01-03", 1.5),
        ("month_start", "2026-02-10", 32),
        ("month_start", "2026-02-01", 1),
    ],
)
def test_each_baseline_works_on_the_first_day(daily, baseline, at, value):
    load_days(daily, "2026-02-10", range(1, 42))
    assert daily.check(at, FLUCTUATION | {"baseline": baseline}).baseline == value


def test_earlier_partitions_are_measured_in_one_query_and_only_once(daily, queries):
    load_days(daily, "2026-02-10", [50] * 41)
    rules = [FLUCTUATION | {"baseline": name} for name in ("1d", "7d", "30d")]
    rules.append({"check": "sum", "column": "amount", "red": "drop > 1%"})
    for expected_scans in (2, 1):
        queries.clear()
        assert {result.status for result in daily.report("2026-02-10", *rules).results} == {"pass"}
        assert sum("COUNT(*)" in sql for sql in queries) == expected_scans


def test_history_outlives_the_partition_a_new_name_and_a_new_threshold(daily):
    run_days(daily, [1000])
    daily.run("DELETE FROM t")
    daily.load("20260103", 400)
    result = daily.check(
        "2026-01-04", {"name": "new", "check": "row_count", "red": "drop > 5%"}, partition="dt=$bizdate"
    )
    assert (result.status, result.baseline, result.baseline_cycle) == ("red", 1000, "dt=20260101")


def test_a_trial_reads_history_and_leaves_none(daily):
    run_days(daily, [1000])
    daily.run("DELETE FROM t")
    daily.load("20260102", 999)
    assert daily.check("2026-01-02", FLUCTUATION, trial=True).baseline == 1000
    daily.run("DELETE FROM t")
    daily.load("20260103", 999)
    assert daily.check("2026-01-03", FLUCTUATION).baseline == 1000


def test_the_worst_of_several_baselines_decides(daily):
    load_days(daily, "2026-01-08", [1000, *[100] * 7])
    result = daily.check("2026-01-08", FLUCTUATION | {"baseline": ["1d", "7d"]})
    assert (result.status, result.baseline) == ("red", 1000)
    partly_known = daily.check("2026-01-07", FLUCTUATION | {"baseline": ["1d", "7d"]})
    assert (partly_known.status, partly_known.message[-4:]) == ("no_baseline", "(7d)")


def test_terms_on_value_are_judged_without_a_baseline(daily):
    daily.load("20260101", 5)
    assert daily.check("2026-01-01", {"check": "row_count", "red": "value < 10 or drop > 5%"}).status == "red"
    assert daily.check("2026-01-01", {"check": "row_count", "red": "value < 3 and drop > 5%"}).status == "pass"
    unknown = {"check": "row_count", "red": "value < 3 or drop > 5%"}
    assert not daily.report("2026-01-01", unknown).blocked
    assert daily.report("2026-01-01", unknown, block_on=["no_baseline"]).blocked


@pytest.mark.parametrize(("today", "status"), [(0, "pass"), (1, "red"), (-1, "red")])
def test_from_a_true_zero_any_change_is_infinite(daily, today, status):
    daily.load("20260101", 1, amount=0)
    daily.load("20260102", 1, amount=today)
    assert daily.check("2026-01-02", {"check": "sum", "column": "amount", "red": "change > 100000%"}).status == status


def test_a_vanished_group_counts_as_zero(daily):
    load_days(daily, "2026-01-02", [100, 100])
    daily.load("20260101", 5, region="us")
    result = daily.check("2026-01-02", FLUCTUATION | {"group_by": "region"})
    assert (result.status, result.value, result.baseline) == ("red", 0, 5)
    assert [entry["group"] for entry in result.details["groups"]] == [{"region": "us"}]


def test_a_range_is_shifted_whole(daily):
    load_days(daily, "2026-01-06", [1, 2, 4, 8, 16, 32])
    result = daily.check("2026-01-06", FLUCTUATION | {"baseline": "3d"}, partition="dt=$[yyyymmdd-2]..$[yyyymmdd]")
    assert (result.value, result.baseline) == (56, 7)


def test_a_rendered_date_has_a_baseline_too(daily):
    load_days(daily, "2026-01-02", [100, 10])
    assert daily.check("2026-06-01", FLUCTUATION, partition="dt=20260102").baseline == 100


@pytest.mark.parametrize(
    ("partition", "earlier", "now", "baseline"),
    [("dt=$[yyyymm]", "202602", "202603", "1d"), ("dt=$[yyyymmddhh24]", "2026033021", "2026033100", "3h")],
)
def test_other_periods(daily, partition, earlier, now, baseline):
    daily.load(earlier, 100)
    daily.load(now, 10)
    assert daily.check("2026-03-31", FLUCTUATION | {"baseline": baseline}, partition=partition).baseline == 100


def test_a_whole_table_takes_the_run_nearest_in_time_of_day(daily):
    for at, count in [("2026-01-01T03:00", 100), ("2026-01-01T15:00", 105), ("2026-01-01T23:00", 108)]:
        daily.load("x", count)
        assert daily.check(at, FLUCTUATION, partition=None).status == "no_baseline"
    assert daily.check("2026-01-02T13:00", FLUCTUATION, partition=None).baseline == 105
    assert daily.check("2026-01-02T01:00", FLUCTUATION | {"baseline": "previous"}, partition=None).baseline == 108


def test_custom_sql_is_measured_at_the_earlier_date_or_not_at_all(daily):
    load_days(daily, "2026-01-02", [100, 10])
    rule = {"check": "custom_sql", "red": "drop > 50%", "sql": "SELECT COUNT(*) FROM t"}
    assert daily.check("2026-01-02", rule, trial=True).status == "no_baseline"
    assert daily.check("2026-01-02", rule | {"sql": rule["sql"] + " WHERE dt = '$[yyyymmdd]'"}).baseline == 100


def test_a_where_with_a_date_moves_with_the_baseline(daily):
    load_days(daily, "2026-01-02", [100, 100])
    assert daily.check("2026-01-02", FLUCTUATION | {"where": "dt = '$[yyyymmdd]'"}).baseline == 100


@pytest.mark.parametrize(("today", "status"), [(203, "pass"), (100, "red"), (400, "red")])
def test_dynamic_works_on_its_first_run(daily, queries, today, status):
    chance = random.Random(1)
    load_days(daily, "2026-03-10", [*(chance.randint(195, 205) for _ in range(60)), today])
    result = daily.check("2026-03-10", DYNAMIC)
    assert result.status == status
    assert 100 < result.bounds[0] < 195 < 205 < result.bounds[1] < 400
    assert sum("COUNT(*)" in sql for sql in queries) == 2


@pytest.mark.parametrize(("days", "status"), [(20, "no_baseline"), (21, "pass")])
def test_dynamic_needs_21_cycles(daily, days, status):
    load_days(daily, "2026-03-10", [50] * (days + 1))
    assert daily.check("2026-03-10", DYNAMIC).status == status


@pytest.mark.parametrize(("good", "bad", "status"), [(900, 100, "pass"), (50, 50, "red")])
def test_dynamic_judges_bad_rows_by_their_share(daily, good, bad, status):
    load_days(daily, "2026-03-10", [90] * 30 + [good])
    load_days(daily, "2026-03-10", [10] * 30 + [bad], region="us", amount=None)
    assert daily.check("2026-03-10", {"check": "null_count", "column": "amount", "expect": "dynamic"}).status == status


def test_another_monitor_of_the_table_does_not_lift_a_block(daily):
    run_days(daily, [1000, 100])
    assert not daily.report("2026-01-02", {"check": "row_count"}).blocked
    daily.load("20260103", 100)
    result = daily.check("2026-01-03", FLUCTUATION)
    assert (result.status, result.baseline_cycle) == ("red", "dt=20260101")


def test_each_earlier_freshness_counts_from_its_own_scheduled_time(daily):
    load_days(daily, "2026-01-08", [1] * 8)
    rule = {"check": "freshness", "column": "dt", "baseline": "mean_7d", "red": "change > 0"}
    result = daily.check("2026-01-08T06:00", rule)
    assert (result.status, result.baseline) == ("pass", 6 * 3600)


def test_a_mean_shorter_than_the_partitions_period_is_one_period(daily):
    daily.load("202512", 10)
    daily.load("202601", 1)
    result = daily.check("2026-01-20", FLUCTUATION | {"baseline": "mean_7d"}, partition="dt=$[yyyymm]")
    assert (result.status, result.baseline) == ("red", 10)


def test_the_limit_on_groups_is_for_one_cycle(daily, monkeypatch):
    monkeypatch.setattr("airflow_dq_provider.checks.grouped_rows.MOST_GROUPS", 3)
    for region in "ab":
        load_days(daily, "2026-01-08", [1, 2, 3, 4, 5, 6, 7, 4], region=region)
    result = daily.check("2026-01-08", FLUCTUATION | {"baseline": "mean_7d", "group_by": "region"})
    assert (result.status, result.baseline) == ("pass", 4)
