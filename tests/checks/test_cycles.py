from datetime import UTC, datetime, timedelta

import pytest

from airflow_dq_provider.checks.cycles import Timeline
from airflow_dq_provider.checks.monitors import build_monitor
from airflow_dq_provider.rules.baselines import Baseline

BASELINES = [Baseline.parse(text) for text in ("1d", "1h", "2h", "mean_3d", "month_start", "previous")]
# In New York the clocks go forward at the first and back at the second. The others are at a month's end.
ODD_TIMES = [datetime(2026, *day, tzinfo=UTC) for day in ((3, 8, 7), (11, 1, 6), (3, 1, 5), (3, 31, 4), (1, 1, 5))]


def timeline(partition, at):
    monitor = build_monitor({"table": "t", "partition": partition, "timezone": "America/New_York"})
    return Timeline(monitor, monitor.local_time(at))


@pytest.mark.parametrize(
    "partition",
    [
        "dt=$[yyyymmdd-1]",
        "dt=$[yyyymmdd-1/24]/hh=$[hh24-1/24]",
        "t=$[yyyymmddhh24mi-15/24/60]",
        "dt=$[add_months(yyyymmdd,-1)]",
        "dt=$[yyyymmld-1m]",
        "month=${yyyymm}",
        "dt=$[yyyymmdd-7]..$[yyyymmdd-1]",
    ],
)
def test_a_baseline_is_always_an_earlier_partition(partition):
    for at in (time + timedelta(minutes=minutes) for time in ODD_TIMES for minutes in (-30, 0, 30, 60, 1440)):
        line = timeline(partition, at)
        for baseline in BASELINES:
            starts = [cycle.start for choice in line.choices(baseline, []) for cycle in choice]
            assert all(start < line.current.start for start in starts), (at, baseline)


@pytest.mark.parametrize(("baseline", "key"), [("1h", "t=2026030800"), ("2h", "t=2026030723"), ("1d", "t=2026030702")])
def test_hours_are_elapsed_time_when_the_clocks_go_forward(baseline, key):
    line = timeline("t=$[yyyymmddhh24-1/24]", ODD_TIMES[0])
    assert (line.current.key, line.choices(Baseline.parse(baseline), [])[0][0].key) == ("t=2026030801", key)
