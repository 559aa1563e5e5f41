from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_dq_provider.checks.monitors import build_monitor
from airflow_dq_provider.rules.deadlines import deadlines_between


def monitor(**keys):
    usual = {"table": "t", "partition": "dt=$[yyyymmdd-1]", "timezone": "Asia/Shanghai", "ready_by": "06:00"}
    return build_monitor({**usual, **keys, "rules": [{"check": "row_count"}]})


def between(its_monitor, after, until):
    found = deadlines_between(its_monitor, datetime.fromisoformat(after), datetime.fromisoformat(until))
    return [(deadline.due.isoformat(timespec="minutes"), str(deadline.partition)) for deadline in found]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, ("2026-01-05T06:00+08:00", "dt=20260104")),
        ({"cycle": "0 22 * * *"}, ("2026-01-05T06:00+08:00", "dt=20260103")),
        ({"schedule": "0 3 * * *", "ready_by": "+20min"}, ("2026-01-05T03:20+08:00", "dt=20260104")),
        ({"ready_by": "+30h"}, ("2026-01-05T06:00+08:00", "dt=20260103")),
    ],
)
def test_the_deadline_and_its_partition(keys, expected):
    assert between(monitor(**keys), "2026-01-04T06:00+08:00", "2026-01-05T06:00+08:00") == [expected]


def test_nothing_is_due_on_a_day_without_a_cycle():
    assert between(monitor(cycle="0 0 * * 1-5"), "2026-01-03T00:00+08:00", "2026-01-05T05:59+08:00") == []


def test_a_time_of_day_follows_the_clocks():
    found = between(monitor(timezone="America/New_York"), "2026-03-07T00:00Z", "2026-03-09T00:00Z")
    assert found == [("2026-03-08T06:00-04:00", "dt=20260307"), ("2026-03-07T06:00-05:00", "dt=20260306")]


@given(st.sampled_from([datetime(2026, 3, 8, tzinfo=UTC), datetime(2026, 11, 1, tzinfo=UTC)]), st.integers(0, 720))
def test_consecutive_looks_see_each_hour_once(start, minutes):
    hourly = monitor(timezone="America/New_York", cycle="0 * * * *", ready_by="+20min")
    middle, end = start + timedelta(minutes=minutes), start + timedelta(hours=12)
    found = [*deadlines_between(hourly, middle, end), *deadlines_between(hourly, start, middle)]
    expected = [start + timedelta(hours=hour, minutes=20) for hour in range(12)]
    assert [deadline.due.astimezone(UTC) for deadline in found] == expected[::-1]
