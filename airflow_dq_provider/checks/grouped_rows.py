"""A query's rows by their group, which is spelt alike on every engine and in the store."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.measurement import Group
from airflow_dq_provider.warehouses.session import Row

MOST_GROUPS = 100_000


class TooManyGroupsError(CheckError):
    """A query gave more rows than are read."""


def by_group(rows: Sequence[Row], values: int) -> dict[Group, Row]:
    """Split each row into its group and the `values` that end it. Raises CheckError."""
    if len(rows) > MOST_GROUPS:
        raise TooManyGroupsError(f"group_by gives more than {MOST_GROUPS:,} groups: group by something coarser")
    found: dict[Group, Row] = {}
    for row in rows:
        if (group := group_of(row[:-values])) in found:
            raise CheckError(
                f"group_by gives two groups that are both written {', '.join(map(str, group))}, "
                "as a number and its text are: group by a column of one type"
            )
        found[group] = row[-values:]
    return found


def group_of(values: Iterable[object]) -> Group:
    return tuple(map(_spell, values))


def _spell(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, datetime):
        return value.isoformat(" ")
    if isinstance(value, bytes | memoryview):
        return value.hex()
    if isinstance(value, bool):
        return str(int(value))
    text = str(value)
    return text.rstrip("0").rstrip(".") if "." in text and text.replace(".", "", 1).lstrip("-").isdecimal() else text
