"""What a warehouse's catalog says of one table."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple

from airflow_dq_provider.model.values import parse_time

_MONTH = re.compile(r"(\d{4})[-/]?(\d\d)")
# Outside these, eight digits are more likely an id than a day.
_YEARS = range(1970, 2200)


class EntryColumn(NamedTuple):
    name: str  # lower case
    type: str
    family: str  # all numbers are one, and so are dates and times
    is_commented: bool = False


class Counters(NamedTuple):
    """The engine's running totals for a table."""

    scans: int
    rows_added: int  # inserted or updated
    rows_changed: int  # updated or deleted, which takes a scan
    scans_per_read: int = 1  # the most that one read adds: each parallel worker and each partition counts


@dataclass(frozen=True, kw_only=True, slots=True)
class Entry:
    """None is "the catalog does not say"."""

    name: str  # as the warehouse spells it
    columns: tuple[EntryColumn, ...]
    partition_columns: tuple[str, ...] = ()
    day_column: str | None = None  # the partition column that holds dates
    days: Mapping[date, int] = field(default_factory=dict)  # each of its values' bytes, or 0 where those are unknown
    comment: str | None = ""  # None where the engine has no comments
    owner: str = ""
    properties: Mapping[str, str] = field(default_factory=dict)
    is_view: bool = False
    bytes: int | None = None
    created_at: datetime | None = None
    modified_at: datetime | None = None  # of its data
    location: str | None = None
    location_exists: bool | None = None
    counters: Counters | None = None


def partition_day(value: str) -> date | None:
    """The day that a partition's value names: a month's first. None if it is not a date."""
    if month := _MONTH.fullmatch(value.strip()):
        value = "{}-{}-01".format(*month.groups())
    moment = parse_time(value)
    return moment.date() if moment and moment.year in _YEARS else None


def dated_partitions(partitions: Iterable[tuple[Mapping[str, str], int]]) -> tuple[str | None, dict[date, int]]:
    """From each partition's values and bytes, return the column that has the most dates, and each date's bytes."""
    found: dict[str, dict[date, int]] = {}
    for values, size in partitions:
        for column, value in values.items():
            if day := partition_day(value):
                days = found.setdefault(column, {})
                days[day] = days.get(day, 0) + size
    return max(found.items(), key=lambda item: len(item[1]), default=(None, {}))
