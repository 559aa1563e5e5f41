"""How old a table is, when it was last read, and how far back its reads go."""

from datetime import date, datetime, timedelta
from typing import NamedTuple

from airflow_dq_provider.health.entry import partition_day
from airflow_dq_provider.health.facts import Facts
from airflow_dq_provider.model.lineage import TableRead

_RETENTION_STEPS = {4: 7, 12: 15, 30: 33, 90: 93, 180: 183, 365: 368}
_RETENTION_MARGIN = 3


class DaysRead(NamedTuple):
    """The dated partitions that one scan covers."""

    first: date
    last: date
    listed: frozenset[date] | None = None

    @property
    def count(self) -> int:  # type: ignore[override]
        return (self.last - self.first).days + 1 if self.listed is None else len(self.listed)

    def covers(self, day: date) -> bool:
        return self.first <= day <= self.last if self.listed is None else day in self.listed


def created_at(facts: Facts) -> datetime | None:
    return facts.entry.created_at or (facts.snapshot.first_seen_at if facts.snapshot.appeared else None)


def least_age(facts: Facts) -> int:
    """For how many days the table is known to have existed. One that each run recreates is as old as its name."""
    signs = (facts.entry.created_at, facts.snapshot.first_seen_at, facts.first_used_at)
    return facts.days_since(min(filter(None, signs)))


def last_read(facts: Facts) -> datetime | None:
    """A run that reads the table in order to write it is not a reader."""
    times = [read.at for read in facts.reads if not read.by_writer]
    return max(filter(None, [*times, facts.snapshot.read_at]), default=None)


def days_watched(facts: Facts) -> int:
    return facts.days_since(facts.watched_since) if facts.watched_since else 0


def days_unread(facts: Facts) -> int:
    """For how many days a read would have been seen, and none was."""
    snapshot, read_at = facts.snapshot, last_read(facts)
    counted = (snapshot.seen_at - snapshot.unread_since).days if snapshot.unread_since else 0
    days = min(max(days_watched(facts), counted), least_age(facts))
    # The read that the counters show may have been as late as `unread_since`.
    reads = filter(None, [read_at, snapshot.read_at and snapshot.unread_since])
    return min([days, *map(facts.days_since, reads)])


def days_read(facts: Facts, read: TableRead) -> DaysRead | None:
    """None where the SQL does not show which dates it reads."""
    existing = facts.entry.days
    for bounds in read.ranges:
        first, last = partition_day(bounds.first or ""), partition_day(bounds.last or "")
        if bounds.column != facts.entry.day_column and (facts.entry.day_column or not first):
            continue
        if bounds.opaque or bounds.values == () or (bounds.first and not first) or (bounds.last and not last):
            return None
        if first and last and bounds.values:
            return DaysRead(first, last, frozenset(filter(None, map(partition_day, bounds.values))))
        first = first or min(existing)
        return DaysRead(first, max(first, last or min(max(existing, default=date.max), read.at.date())))
    return None


def span(read: TableRead, days: DaysRead) -> int:
    """It runs up to the query's own day: one partition from a month ago needs a month of them to be kept."""
    return (max(days.last, read.at.date() - timedelta(days=1)) - days.first).days + 1


def recommended_days(widest_span: int) -> int:
    steps = (days for most, days in _RETENTION_STEPS.items() if widest_span <= most)
    return next(steps, widest_span + _RETENTION_MARGIN)
