"""What a warehouse's catalog says of a table."""

from dataclasses import dataclass
from enum import Enum, auto

from airflow_dq_provider.model.errors import CheckError, nearest_spelling


class Family(Enum):
    INTEGER = auto()
    DECIMAL = auto()
    FLOAT = auto()
    TEXT = auto()
    BOOLEAN = auto()
    DATE = auto()
    TIMESTAMP = auto()
    TIMESTAMP_TZ = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Column:
    name: str
    type: str  # in lower case, as the engine spells it
    family: Family


@dataclass(frozen=True)
class UniqueKey:
    """Only rows with a NULL in `nullable` can repeat it."""

    columns: frozenset[str]
    nullable: tuple[str, ...]


@dataclass(frozen=True)
class TableInfo:
    parts: tuple[str, ...]  # the qualified name, unquoted, in the catalog's own letter case
    columns: tuple[Column, ...]  # with the partition columns
    partition_columns: tuple[str, ...] = ()
    may_have_keys: bool = False  # whether to ask for `Engine.unique_keys`

    def __str__(self) -> str:
        return ".".join(self.parts)

    def column(self, name: str) -> Column:
        """Find a column in any letter case, unless only the case tells two apart."""
        names = [column.name for column in self.columns]
        if name in names:
            return self.columns[names.index(name)]
        found = [column for column in self.columns if column.name.lower() == name.lower()]
        if len(found) > 1:
            raise CheckError(f"'{name}' could be {' or '.join(column.name for column in found)} in {self}")
        if not found:
            raise CheckError(f"{self} has no column '{name}'{nearest_spelling(name, names)}")
        return found[0]
