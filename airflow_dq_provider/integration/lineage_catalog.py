"""Warehouses' catalogs as lineage needs them, cached in the store."""

from collections.abc import Collection
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property
from typing import TYPE_CHECKING

import sqlalchemy as sa

from airflow_dq_provider.lineage.flow import Findings, examine
from airflow_dq_provider.lineage.work import Work
from airflow_dq_provider.model.errors import CheckError, UsageError, WarehouseUnavailableError
from airflow_dq_provider.model.lineage import CachedTable
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.catalog import load_cached_table, save_catalog
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.warehouses import DRIVERS
from airflow_dq_provider.warehouses.source import Sources

if TYPE_CHECKING:
    from airflow_dq_provider.warehouses.pool import Warehouses

_FRESH_FOR = timedelta(days=1)


class StoredCatalog(ExitStack):
    """A context manager. Warehouses are asked for `patience` in all; past it, or with None, only the cache is used."""

    def __init__(self, store: Store, sources: Sources, patience: timedelta | None) -> None:
        super().__init__()
        self._store = store
        self._sources = cache(sources)
        self._patience = patience
        self._known: dict[Table, CachedTable | None] = {}
        self._asked: set[Table] = set()
        self._fetched: dict[Table, CachedTable] = {}
        self._distrusted: Collection[Table] = ()
        self._unreachable: set[str] = set()

    def examine(self, work: Work) -> Findings:
        """Where the SQL casts doubt on cached columns, ask for them and parse again."""
        findings = examine(work, self)
        self._distrusted = {table for table in findings.doubted - self._asked if self._known.get(table)}
        if self._distrusted and self._patience:
            for table in self._distrusted:
                del self._known[table]
            return examine(work, self)
        return findings

    def save(self, connection: sa.Connection) -> None:
        save_catalog(connection, self._fetched)

    def dialect(self, conn_id: str) -> str | None:
        return self._sources(conn_id).dialect or None

    def identify(self, conn_id: str, name: str) -> Table:
        return self._sources(conn_id).identify(name)

    def describe(self, conn_id: str, name: str) -> CachedTable | None:
        table = self.identify(conn_id, name)
        if table not in self._known:
            with self._store.read() as connection:
                found = load_cached_table(connection, table)
            if found is None or table in self._distrusted or found.fetched_at < datetime.now(UTC) - _FRESH_FOR:
                self._asked.add(table)
                if fetched := self._ask(conn_id, name):
                    found = self._fetched[table] = fetched
            self._known[table] = found
        return self._known[table]

    def _ask(self, conn_id: str, name: str) -> CachedTable | None:
        if self._patience is None or conn_id in self._unreachable or self._sources(conn_id).dialect not in DRIVERS:
            return None
        try:
            info = self._warehouses.open(conn_id).describe(name)
        except (WarehouseUnavailableError, UsageError):
            self._unreachable.add(conn_id)
            return None
        except CheckError:
            return None
        partition_columns = tuple(column.lower() for column in info.partition_columns)
        return CachedTable(tuple(column.name.lower() for column in info.columns), partition_columns, datetime.now(UTC))

    @cached_property
    def _warehouses(self) -> "Warehouses":
        # Not imported while the cache answers.
        from airflow_dq_provider.warehouses.pool import Warehouses

        warehouses = self.enter_context(Warehouses(self._sources))
        self.enter_context(warehouses.time_limit(self._patience))
        return warehouses
