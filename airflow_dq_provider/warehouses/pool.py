"""The warehouses of one run."""

import threading
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import timedelta
from functools import cache
from typing import Self

from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.warehouses import DRIVERS, known_dialect
from airflow_dq_provider.warehouses.base import Warehouse
from airflow_dq_provider.warehouses.kafka import KafkaCluster
from airflow_dq_provider.warehouses.limits import Limits, side_by_side
from airflow_dq_provider.warehouses.source import KAFKA, Source, Sources


class Warehouses:
    """Opens each warehouse once. None connects before its first statement."""

    def __init__(self, sources: Sources, *, replacement: Source | None = None, parallel_queries: int = 2) -> None:
        self.parallel_queries = parallel_queries
        self._sources, self._replacement = cache(sources), replacement
        self._limits = Limits()
        self._opened: dict[tuple[str | None, Source], Warehouse] = {}
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_replaced(self) -> bool:
        """Whether one given warehouse stands for every monitor's own."""
        return self._replacement is not None

    def open(self, conn_id: str, dialect: str | None = None) -> Warehouse:
        """Raises UsageError for a missing connection or driver."""
        source = self._sources(conn_id)
        if dialect and not _can_speak(source, dialect):
            raise UsageError(f"the dialect is {dialect}, but connection '{conn_id}' is to {source.dialect}")
        return self._warehouse(conn_id, source, dialect)

    def own(self, conn_id: str | None, dialect: str | None = None) -> Warehouse:
        """Return a monitor's own warehouse."""
        if source := self._replacement:
            # Rules for one engine can be tried on a copy in another.
            return self._warehouse(None, source, dialect if dialect and _can_speak(source, dialect) else None)
        if not conn_id:
            raise UsageError("no warehouse is named: set conn_id, or give a URL")
        return self.open(conn_id, dialect)

    def time_limit(self, limit: timedelta | None) -> AbstractContextManager[None]:
        """Past the limit, and until the block ends, statements are cancelled or refused."""
        return self._limits.within(limit)

    def cancel(self) -> None:
        """End the running statements on their servers, and refuse all later ones."""
        self._limits.cancel()

    def close(self) -> None:
        side_by_side([warehouse.close for warehouse in list(self._opened.values())], None)

    def _warehouse(self, conn_id: str | None, source: Source, dialect: str | None) -> Warehouse:
        if dialect:
            source = replace(source, dialect=known_dialect(dialect), dialect_is_declared=True)
        with self._lock:
            # Two connections to one warehouse may differ in their rights.
            if (conn_id, source) not in self._opened:
                kind = KafkaCluster if source.dialect == KAFKA else Warehouse
                self._opened[conn_id, source] = kind(source, self._limits)
            return self._opened[conn_id, source]


def _can_speak(source: Source, dialect: str) -> bool:
    return DRIVERS[known_dialect(dialect)] == DRIVERS.get(source.dialect)
