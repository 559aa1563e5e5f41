"""What every collector does."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

from airflow_dq_provider.health.entry import Entry, EntryColumn
from airflow_dq_provider.model.errors import CheckError, WarehouseUnavailableError
from airflow_dq_provider.warehouses import ENGINES
from airflow_dq_provider.warehouses.base import Warehouse
from airflow_dq_provider.warehouses.catalog import Family
from airflow_dq_provider.warehouses.families import base_type

T = TypeVar("T")
Found = dict[str, Entry | CheckError]  # by lower-case name
_FAMILIES = {
    **dict.fromkeys([Family.INTEGER, Family.DECIMAL, Family.FLOAT], "number"),
    **dict.fromkeys([Family.DATE, Family.TIMESTAMP, Family.TIMESTAMP_TZ], "time"),
    Family.TEXT: "text",
    Family.BOOLEAN: "boolean",
}


class Collector(ABC):
    def __init__(self, warehouse: Warehouse) -> None:
        self.warehouse, self.engine = warehouse, ENGINES[warehouse.dialect]
        self.query, self.text = warehouse.query_catalog, self.engine.text
        self._family = cache(self._find_family)

    @abstractmethod
    def databases(self) -> list[str]:
        """The users' databases, in the catalog's own letter case."""

    @abstractmethod
    def entries(self, database: str, names: Collection[str], *, everything: bool) -> Found:
        """Those of the lower-case `names` that exist and, with `everything`, all the other tables too."""

    def collect(self, database: str, names: Collection[str], *, everything: bool) -> Found | None:
        """None if there is no such database. Raises CheckError where the catalog cannot be read at all."""
        if not (spellings := self._spellings(database)):
            return None
        return self.entries(database if database in spellings else spellings[0], names, everything=everything)

    def one_by_one(self, names: Iterable[str], read: Callable[[str], Entry]) -> Found:
        """A table that cannot be read does not stop the rest, but a lost connection does."""
        found: Found = {}
        for name in names:
            try:
                found[name.lower()] = read(name)
            except WarehouseUnavailableError:
                raise
            except CheckError as error:
                found[name.lower()] = error
        return found

    def among(self, column: str, names: Iterable[str]) -> str:
        return f"lower({column}) IN ({', '.join(map(self.text, sorted(names))) or 'NULL'})"

    def column(self, name: str, type_name: str, comment: object) -> EntryColumn:
        return EntryColumn(name.lower(), type_name.lower(), self._family(type_name), bool(str(comment or "").strip()))

    def columns_by_table(self, rows: Iterable[Sequence[Any]]) -> dict[Any, tuple[EntryColumn, ...]]:
        """From rows of a table's key, and a column's name, type and comment."""
        found = defaultdict(list)
        for table, *values in rows:
            found[table].append(self.column(*values))
        return {table: tuple(columns) for table, columns in found.items()}

    def _spellings(self, database: str) -> list[str]:
        return [name for name in self.databases() if name.lower() == database]

    def _find_family(self, type_name: str) -> str:
        return _FAMILIES.get(self.engine.column("", type_name).family) or base_type(type_name)


def optional(read: Callable[[], T]) -> T | None:
    """None where the engine will not tell. A lost connection is still raised."""
    try:
        return read()
    except WarehouseUnavailableError:
        raise
    except CheckError:
        return None


def by_name(entries: Iterable[Entry]) -> Found:
    """Of names that differ only in letter case, the lower-case one is meant."""
    return {entry.name.lower(): entry for entry in sorted(entries, key=lambda entry: entry.name)}
