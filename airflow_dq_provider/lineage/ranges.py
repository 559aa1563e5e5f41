"""The partitions that a scan read. These are the only literals of a query that are kept."""

import re
import sys
from collections.abc import Sequence
from itertools import product

from airflow_dq_provider.lineage.result import Read
from airflow_dq_provider.model.lineage import PartitionRange
from airflow_dq_provider.model.partition import EVERY_VALUE, Level, Partition

_MOST_LISTED = 100
_DAY_DIGITS = 8
_DATE = re.compile(r"[0-9]{4}[-/][0-9]{2}(?:[-/][0-9]{2}(?:[ T/-][0-9:.]*)?)?")


def partition_ranges(read: Read, partition_columns: Sequence[str]) -> tuple[PartitionRange, ...]:
    """A strict bound counts as its own value, so a range may be one partition wider than what was read."""
    return tuple(_range(read, column) for column in partition_columns)


def is_known_to_read(read: Read, partition: Partition) -> bool:
    """Whether the scan's conditions let in some of the partition. One such as `dt = current_date` tells nothing."""
    levels = [level for level in partition.levels if level.value != EVERY_VALUE]
    return all(_lets_in(_range(read, level.column), level) for level in levels)


def later_partitions(read: Read, partition: Partition) -> list[Partition]:
    """Return the partitions of the same form that the scan lists by value, and that sort after this one."""
    choices = []
    for level in partition.levels:
        listed = _range(read, level.column).values if level.last is None and level.value != EVERY_VALUE else None
        choices.append(
            [Level(level.column, _spelt_like(value, level.value)) for value in listed] if listed else [level]
        )
    own = [value_order(level.value) for level in partition.levels]
    return [Partition(levels) for levels in product(*choices) if [value_order(level.value) for level in levels] > own]


def _spelt_like(value: str, model: str) -> str:
    """A gate reports a day in its own spelling, whichever the SQL has."""
    size, digits = value_order(value)
    places = len(re.findall("[0-9]", model))
    if not (size == value_order(model)[0] == _DAY_DIGITS <= len(digits) <= places):
        return value
    remaining = iter(digits)
    return re.sub("[0-9]", lambda _: next(remaining, "0"), model)


def _lets_in(found: PartitionRange, level: Level) -> bool:
    first, last = value_order(level.value), value_order(level.last or level.value)
    if found.values is not None:
        return any(first <= value_order(value) <= last for value in found.values)
    starts_in_time = found.first is None or value_order(found.first) <= last
    return not found.opaque and starts_in_time and (found.last is None or first <= value_order(found.last))


def _range(read: Read, column: str) -> PartitionRange:
    predicates = [predicate for predicate in read.predicates if predicate.column == column]
    lower = [predicate.values[0] for predicate in predicates if predicate.operator in {">", ">="}]
    upper = [predicate.values[0] for predicate in predicates if predicate.operator in {"<", "<="}]
    first, last = max(lower, key=value_order, default=None), min(upper, key=value_order, default=None)
    lists = [predicate.values for predicate in predicates if predicate.operator == "in"]
    if not lists:
        return PartitionRange(column, first, last, None, column in read.opaque)
    in_all = set.intersection(*(set(map(value_order, listed)) for listed in lists))
    values = [
        value
        for order, value in sorted({(value_order(value), value) for value in lists[0]})
        if order in in_all and value_order(first or value) <= order <= value_order(last or value)
    ]
    if not values:
        return PartitionRange(column, values=())
    return PartitionRange(column, values[0], values[-1], tuple(values) if len(values) <= _MOST_LISTED else None)


def value_order(value: str) -> tuple[int, str]:
    """Whole numbers go by size, so that hour 9 comes before hour 10, and `2026-01-02` counts as `20260102`."""
    if re.fullmatch(r"[0-9]*", value):
        return len(value.lstrip("0")), value.lstrip("0")
    if _DATE.fullmatch(value):
        digits = re.sub(r"\D", "", value)
        return _DAY_DIGITS, digits[:_DAY_DIGITS] + digits[_DAY_DIGITS:].rstrip("0")
    return sys.maxsize, value
