"""freshness."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any, ClassVar

from airflow_dq_provider.checks.check import Reading
from airflow_dq_provider.checks.kinds.aggregates import ENDS_OF_TIME, ColumnCheck, in_time_order, in_zone
from airflow_dq_provider.checks.metrics import Metric
from airflow_dq_provider.checks.scope import Scope
from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.values import Value, display_duration, parse_time
from airflow_dq_provider.rules.units import Unit

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CLOCK_SKEW = timedelta(days=2)  # more than any two zones differ by
_EPOCH_UNITS = {10: timedelta(seconds=1), 13: timedelta(milliseconds=1), 16: timedelta(microseconds=1)}


class Freshness(ColumnCheck):
    """The scheduled time minus the column's newest value, in seconds."""

    unit: ClassVar[Unit | None] = "seconds"

    def metrics(self, scope: Scope) -> dict[str, Metric]:
        newest = scope.aggregate("MAX", in_time_order(scope.info.column(self.column), scope))
        return {"known": self._count_known(scope), "newest": newest}

    def read(self, values: Mapping[str, Any], scope: Scope) -> Reading:
        self._require_values(values)
        if (newest := _as_moment(values["newest"])) is None:
            raise CheckError(f"the highest value of {self.column} is not a time")
        newest = in_zone(newest, scope.info.column(self.column), scope)
        if newest > max(scope.at, datetime.now(UTC)) + _CLOCK_SKEW:
            raise CheckError(
                f"the highest value of {self.column} is {'infinity or ' * (newest.year == date.max.year)}"
                f"{newest.date()}, in the future, which would always look fresh: leave such rows out with 'where'"
            )
        # From the epoch, because Python subtracts two times of one zone by the wall clock.
        age = (scope.at - _EPOCH) - (newest - _EPOCH)
        seconds = Fraction(age // timedelta(microseconds=1), 10**6)
        return Reading(seconds, values["rows"], details={"newest": newest.isoformat()})

    def describe(self, reading: Reading) -> str:
        if isinstance(reading.value, Fraction) and reading.value < 0:
            return f"the newest {self.column} is {self.shown(-reading.value)} after the scheduled time"
        return f"the newest {self.column} is {self.shown(reading.value)} old"

    def shown(self, value: Value | None) -> str:
        return display_duration(value)


def _as_moment(value: object) -> datetime | None:
    value = ENDS_OF_TIME.get(str(value), value)
    if isinstance(value, datetime):
        return value
    if isinstance(value, date):
        return datetime.combine(value, time())
    if isinstance(value, float | Decimal) and -1 < float(value) < 1e20:
        value = int(value)
    text = str(value)
    moment = parse_time(text)
    # Ten digits are yyyymmddhh or seconds since 1970, and as the first the second would be centuries ago.
    if text.isdecimal() and len(text) in _EPOCH_UNITS and (moment is None or len(text) > 10 or moment.year < 1990):
        return _EPOCH + int(text) * _EPOCH_UNITS[len(text)]
    return moment
