"""A warehouse: its queries, its catalog and its open connections."""

import re
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from airflow_dq_provider.model.errors import CheckError, DataQualityError, WarehouseUnavailableError
from airflow_dq_provider.model.partition import EVERY_VALUE, Partition
from airflow_dq_provider.model.secrets import hide_secrets
from airflow_dq_provider.warehouses import DRIVERS, ENGINES
from airflow_dq_provider.warehouses.call import Call
from airflow_dq_provider.warehouses.catalog import TableInfo
from airflow_dq_provider.warehouses.limits import Limits, side_by_side
from airflow_dq_provider.warehouses.session import Row, Session
from airflow_dq_provider.warehouses.source import Purpose, Source, split_name

T = TypeVar("T")
_LONGEST_CAUSE = 400
_IDLE_SECONDS = 60  # after which a server or a firewall may have dropped a connection
_CLOSE_SECONDS = 2
_STACK_OR_ECHO = re.compile(r"\n\s*(?:at [\w$.]+[(/]|LINE \d+:|== SQL|JVM stacktrace)|;\s*\n")


class Warehouse:
    """Safe to share between threads: each statement has a connection to itself."""

    def __init__(self, source: Source, limits: Limits | None = None) -> None:
        self.source = source
        self._limits = limits or Limits()
        self._driver = ENGINES[source.dialect]
        shares_driver = list(DRIVERS.values()).count(DRIVERS[source.dialect]) > 1
        self._dialect = None if shares_driver and not source.dialect_is_declared else source.dialect
        self._idle: dict[Session, float] = {}  # each with the time of its last use
        self._lock = threading.Lock()

    @property
    def dialect(self) -> str:
        """May ask the server, and so raise CheckError."""
        if self._dialect is None:
            self._dialect = self._use(Purpose(), lambda session: session.dialect)
        return self._dialect

    def query(self, sql: str, *, flags: Sequence[str] = (), max_rows: int | None = None) -> list[Row]:
        """Run one statement that only reads, after the `SET` statements in `flags`."""

        def read(session: Session) -> list[Row]:
            session.has_read_tables = True
            return session.query(sql, max_rows)

        return self._use(Purpose(flags=tuple(flags)), read)

    def query_catalog(self, sql: str) -> list[Row]:
        """Like `query`, for a statement that reads no table's files."""
        return self._use(Purpose(), lambda session: session.query(sql, None))

    def execute(self, sql: str, *, flags: Sequence[str] = ()) -> None:
        """Run and commit one statement that may write."""
        is_exclusive = self._driver.session.locks_out_writers
        if is_exclusive:
            self.close()

        def write(session: Session) -> None:
            session.has_read_tables = True
            session.execute(sql)

        try:
            self._use(Purpose(flags=tuple(flags), writes=True), write)
        finally:
            if is_exclusive:
                self.close()
            self._forget_files()

    def describe(self, name: str) -> TableInfo:
        """Look a table or a view up. The queries that follow see its data as it is now."""
        engine, parts = ENGINES[self.dialect], split_name(name)
        if not all(parts) or len(parts) > engine.most_name_parts:
            raise CheckError(f"'{name}' is not the name of a table on {engine.name}")
        self._forget_files()
        return engine.choose(self, parts, is_quoted='"' in name or "`" in name)

    def partitions(self, info: TableInfo) -> list[Partition] | None:
        """Return None where the engine lists none."""
        return ENGINES[self.dialect].partitions(self, info) if info.partition_columns else None

    def size(self, info: TableInfo, partition: Partition) -> int:
        """Return the bytes that the table, or a partition of it, takes up now."""
        engine = ENGINES[self.dialect]
        if all(level.value == EVERY_VALUE for level in partition.levels):
            return engine.table_size(self, info)
        return engine.partition_size(self, info, partition)

    def close(self) -> None:
        """Close the connections that are not in use. A later statement connects again."""
        self._close_idle(lambda session, since: True)

    def _forget_files(self) -> None:
        self._close_idle(lambda session, since: session.caches_files and session.has_read_tables)

    def _close_idle(self, is_unwanted: Callable[[Session, float], bool]) -> None:
        with self._lock:
            unwanted = [session for session, since in self._idle.items() if is_unwanted(session, since)]
            for session in unwanted:
                del self._idle[session]
        side_by_side([session.close for session in unwanted], _CLOSE_SECONDS)

    def _use(self, purpose: Purpose, work: Callable[[Session], T]) -> T:
        self._limits.seconds_left()
        call = Call(self._take(purpose), partial(self._driver.session, self.source, purpose), work)
        try:
            return call.run(self._limits)
        except Exception as error:
            failure = self._explain(error, call)
            if isinstance(failure, WarehouseUnavailableError) or not call.is_connected:
                # The statement may outlive its connection, and the other connections are likely lost too.
                side_by_side([call.stop, self.close], None)
            raise failure from None
        finally:
            if call.session and not call.is_stopped:
                with self._lock:
                    self._idle[call.session] = time.monotonic()

    def _take(self, purpose: Purpose) -> Session | None:
        self._close_idle(lambda session, since: time.monotonic() - since > _IDLE_SECONDS)
        with self._lock:
            taken = next((session for session in reversed(self._idle) if session.take_for(purpose)), None)
            if taken:
                del self._idle[taken]
            return taken

    def _explain(self, error: Exception, call: Call[Any]) -> CheckError:
        if isinstance(error, DataQualityError):
            is_transient, cause = isinstance(error, WarehouseUnavailableError), str(error)
        else:
            is_transient = isinstance(error, ConnectionError | TimeoutError) or self._driver.is_transient(error)
            cause = self._driver.cause(error) or type(error).__name__
            if call.session is None:
                cause = f"cannot connect to {self.source.name}: {cause}"
            elif is_transient:
                cause = f"{self.source.name} is unavailable: {cause}"
        cause = " ".join(_STACK_OR_ECHO.split(hide_secrets(cause, self.source.secrets), maxsplit=1)[0].split())
        if len(cause) > _LONGEST_CAUSE:
            cause = cause[: _LONGEST_CAUSE - 1] + "…"
        return WarehouseUnavailableError(cause) if is_transient else CheckError(cause)
