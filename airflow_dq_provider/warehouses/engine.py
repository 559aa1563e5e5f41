"""What differs between engines, apart from their SQL."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar

from airflow_dq_provider.model.errors import CheckError, nearest_spelling
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.warehouses.catalog import Column, TableInfo, UniqueKey
from airflow_dq_provider.warehouses.families import family_of
from airflow_dq_provider.warehouses.session import Session
from airflow_dq_provider.warehouses.source import Address, Purpose
from airflow_dq_provider.warehouses.sql import SQL, nodes

if TYPE_CHECKING:
    from airflow_dq_provider.warehouses.base import Warehouse


class Engine(ABC):
    name: ClassVar[str]
    session: ClassVar[type[Session]]
    most_name_parts: ClassVar[int] = 3

    @abstractmethod
    def connect(self, address: Address, purpose: Purpose) -> Any:
        """Return a new DB-API connection."""

    @abstractmethod
    def is_transient(self, error: Exception) -> bool:
        """Whether the same statement may work later."""

    def cause(self, error: Exception) -> str:
        return str(error)

    @abstractmethod
    def find(self, warehouse: "Warehouse", parts: Sequence[str]) -> list[TableInfo]:
        """Return the tables and views that have this name in any letter case."""

    @abstractmethod
    def table_names(self, warehouse: "Warehouse", qualifiers: Sequence[str]) -> list[str]:
        """Return the names of the tables that a misspelt one with these qualifiers may have meant."""

    def unique_keys(self, warehouse: "Warehouse", info: TableInfo) -> list[UniqueKey]:
        """The keys that the engine enforces on every row, with no way for a loader to switch that off."""
        return []

    def partitions(self, warehouse: "Warehouse", info: TableInfo) -> list[Partition] | None:
        return None

    @abstractmethod
    def table_size(self, warehouse: "Warehouse", info: TableInfo) -> int: ...

    def partition_size(self, warehouse: "Warehouse", info: TableInfo, partition: Partition) -> int:
        raise unknown_size(info, f"{self.name} does not tell the size of a partition")

    def choose(self, warehouse: "Warehouse", parts: Sequence[str], *, is_quoted: bool) -> TableInfo:
        """Return the one table that a name means."""
        found = self.find(warehouse, parts)
        if len(found) == 1:
            return found[0]
        spelling = tuple(parts if is_quoted else self.fold(parts))
        if exact := [info for info in found if info.parts[-len(parts) :] == spelling[-len(info.parts) :]]:
            return exact[0]
        if found:
            raise CheckError(f"'{'.'.join(parts)}' could be {' or '.join(map(str, found))}")
        hint = ""
        with suppress(CheckError):
            hint = nearest_spelling(parts[-1], self.table_names(warehouse, parts[:-1]))
        raise CheckError(f"table {'.'.join(parts)} does not exist in {warehouse.source.name}{hint}")

    def fold(self, parts: Sequence[str]) -> Sequence[str]:
        """Return the name as the engine reads it without quotes."""
        return parts

    def column(self, name: str, type_name: str) -> Column:
        return Column(name, type_name.lower(), family_of(type_name))

    def tables_from(self, rows: Iterable[Sequence[Any]]) -> list[TableInfo]:
        """From rows of the name's parts, a column, its type, and whether it is a partition column."""
        grouped: dict[tuple[str, ...], list[tuple[Column, bool]]] = {}
        for *parts, name, type_name, is_key in rows:
            grouped.setdefault(tuple(parts), []).append((self.column(name, type_name), is_key))
        return [
            TableInfo(parts, tuple(column for column, _ in found), tuple(column.name for column, key in found if key))
            for parts, found in grouped.items()
        ]

    def text(self, value: str) -> str:
        """Render a string literal."""
        return SQL[self.name].render(SQL[self.name].text(value))

    def quoted(self, *parts: str) -> str:
        """Render a qualified name."""
        return SQL[self.name].render(nodes.table(parts))


def unknown_size(info: TableInfo, reason: str) -> CheckError:
    return CheckError(f"cannot measure the size of {info}: {reason}")
