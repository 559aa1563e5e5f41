"""Matches the partitions that a catalog lists with the one that a rule names."""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal

from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.partition import EVERY_VALUE, Level, Partition
from airflow_dq_provider.model.values import parse_number, parse_time
from airflow_dq_provider.warehouses.catalog import Column, Family, TableInfo
from airflow_dq_provider.warehouses.engine import unknown_size


class NoPartitionError(CheckError):
    """The catalog lists no such partition."""


def require_partition_columns(info: TableInfo, wanted: Partition) -> None:
    for level in wanted.levels:
        if info.column(level.column).name not in info.partition_columns:
            raise unknown_size(info, f"it is not stored in partitions by {level.column}")


def partitions_within(info: TableInfo, listed: Iterable[Partition], wanted: Partition) -> list[Partition]:
    """Raises CheckError where there is none: a partition that is missing has no size."""
    require_partition_columns(info, wanted)
    levels = [(level, info.column(level.column)) for level in wanted.levels]
    found = []
    for partition in listed:
        values = {level.column: level.value for level in partition.levels}
        if all(covers(level, column, values[column.name.lower()]) for level, column in levels):
            found.append(partition)
    if not found:
        raise no_partition(info, wanted)
    return found


def no_partition(info: TableInfo, wanted: Partition) -> CheckError:
    return NoPartitionError(f"{info} has no partition {wanted}")


def counts_up(level: Level) -> bool:
    """Whether it is a range of numbers, such as hours, whose texts are in no order: 10 sorts between 0 and 5."""
    if level.last is None or not (level.value + level.last).isdecimal():
        return False
    return len(level.value) != len(level.last) or (len(level.last) < len("yyyy") and level.value <= level.last)


def covers(level: Level, column: Column, value: str) -> bool:
    if level.value == EVERY_VALUE:
        return True
    first, last = level.value, level.last or level.value
    if column.family is Family.TEXT and not counts_up(level):
        return first <= value <= last
    is_time = column.family in {Family.DATE, Family.TIMESTAMP, Family.TIMESTAMP_TZ}
    match [(parse_time if is_time else parse_number)(text) for text in (first, value, last)]:
        case [Decimal() as low, Decimal() as middle, Decimal() as high]:
            return low <= middle <= high
        case [datetime() as start, datetime() as moment, datetime() as end]:
            return start.replace(tzinfo=None) <= moment.replace(tzinfo=None) <= end.replace(tzinfo=None)
    return value.lower() == first.lower() == last.lower()
