"""The single partitions inside a range such as `hh=00..23`."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.partition import Level, Partition

MOST_MEMBERS = 10_000
_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
# A month is reached by steps of a day.
_STEPS = {
    **{f"%Y{joint}%m": _DAY for joint in ("", "-", "/")},
    **{f"%Y{joint}%m{joint}%d": _DAY for joint in ("", "-", "/")},
    **{f"%Y-%m-%d{joint}%H": _HOUR for joint in ("-", " ", "T")},
    "%Y%m%d%H": _HOUR,
}


def members(partition: Partition) -> list[Partition]:
    """None unless it has a range of dates or whole numbers. Raises UsageError for one that is too long, or reversed."""
    if all(level.last is None for level in partition.levels):
        return []
    choices = [list(itertools.islice(_values(level), MOST_MEMBERS + 1)) for level in partition.levels]
    if math.prod(map(len, choices)) > MOST_MEMBERS:
        raise UsageError(f"{partition} holds more than {MOST_MEMBERS:,} partitions")
    columns = [level.column for level in partition.levels]
    return [Partition(tuple(map(Level, columns, values))) for values in itertools.product(*choices)]


def _values(level: Level) -> Iterator[str]:
    first, last = level.value, level.last
    if last is None:
        yield first
    elif layout := next((layout for layout in _STEPS if _is_time(first, layout) and _is_time(last, layout)), None):
        start, end, step = datetime.strptime(first, layout), datetime.strptime(last, layout), _STEPS[layout]
        times = (start + step * position for position in _span(level, 0, (end - start) // step))
        yield from (text for text, _ in itertools.groupby(time.strftime(layout) for time in times))
    elif first.isdecimal() and last.isdecimal():
        yield from (str(number).zfill(len(first)) for number in _span(level, int(first), int(last)))


def _span(level: Level, first: int, last: int) -> range:
    if last < first:
        raise UsageError(f"the range {level} ends before it starts")
    return range(first, last + 1)


def _is_time(text: str, layout: str) -> bool:
    with suppress(ValueError):
        time = datetime.strptime(text, layout)
        return time.strftime(layout) == text and 1900 <= time.year < 2200
    return False
