"""What `run_checks` makes of Python's own values."""

from datetime import date
from zoneinfo import ZoneInfo

import pendulum
import pytest

from airflow_dq_provider import run_checks
from airflow_dq_provider.model.errors import UsageError

MONITOR = {"table": "t", "rules": [{"check": "row_count"}]}


@pytest.mark.parametrize("zone", [ZoneInfo, pendulum.timezone])
def test_a_zone_may_be_an_object(daily, zone):
    result = daily.check("2026-01-01T17:00Z", {"check": "row_count"}, timezone=zone("Asia/Shanghai"))
    assert result.partition == "dt=20260102"


@pytest.mark.parametrize(
    ("rules", "at", "message"),
    [
        (MONITOR, "2026-01-02", "at must be a datetime, not a str"),
        (MONITOR, date(2026, 1, 2), "at must be a datetime, not a date"),
        ([MONITOR], None, "one monitor as a dict, not a list"),
        (MONITOR | {"rules": [{"check": "invalid_count", "column": "a", "values": [1, None]}]}, None, "not hold None"),
    ],
)
def test_a_value_of_the_wrong_type_is_named(daily, rules, at, message):
    with pytest.raises(UsageError, match=message):
        run_checks(rules, url=daily.url, at=at)
