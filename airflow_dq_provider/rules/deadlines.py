"""When each of a monitor's cycles is due."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta

from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.rules.monitor import Monitor

_DAILY = "0 0 * * *"


@dataclass(frozen=True)
class Deadline:
    """Its times are in the monitor's zone."""

    scheduled_at: datetime
    due: datetime
    partition: Partition
    since: datetime | None  # for a partition without a date, which an earlier cycle's pass must not clear


def cycle_starts(monitor: Monitor, until: datetime) -> Iterator[datetime]:
    """Yield the scheduled times up to and including `until`, in its zone, the latest first and without end."""
    from croniter import croniter

    # A second later, because the search leaves out its starting point.
    start = (until.astimezone(UTC) + timedelta(seconds=1)).astimezone(until.tzinfo)
    cycles = croniter(monitor.cycle or monitor.schedule or _DAILY, start)
    while True:
        yield cycles.get_prev(datetime)


def deadlines_between(monitor: Monitor, after: datetime, until: datetime) -> Iterator[Deadline]:
    """Yield those that fall due later than `after` and no later than `until`, the latest first."""
    if monitor.ready_by is None:
        return
    for at in cycle_starts(monitor, monitor.local_time(until)):
        due = _due(at, monitor.ready_by)
        if due <= after:
            return
        if due <= until:
            since = None if monitor.partition.has_dates else at
            yield Deadline(at, monitor.local_time(due), monitor.partition.resolve(at), since)


def _due(at: datetime, ready_by: time | timedelta) -> datetime:
    """In UTC, where a change of the clocks disturbs neither sums nor comparisons."""
    if isinstance(ready_by, timedelta):
        return at.astimezone(UTC) + ready_by
    day = at.date() + timedelta(days=ready_by <= at.time())
    return datetime.combine(day, ready_by, at.tzinfo).astimezone(UTC)
