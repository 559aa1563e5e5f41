"""Opening the store, and its transactions."""

import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from airflow_dq_provider.model.errors import StoreError, UsageError
from airflow_dq_provider.model.secrets import hide_secrets
from airflow_dq_provider.store.schema import bring_up_to_date

_DRIVERS = {
    **dict.fromkeys(("postgres", "postgresql"), "postgresql+psycopg2"),
    **dict.fromkeys(("mysql", "mariadb"), "mysql+pymysql"),
}
_CONNECT_SECONDS = 10
_SILENCE_SECONDS = 300
_KEEP_ALIVE = {"keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}


class Store:
    """Connects on first use, and then creates or migrates the tables. Every failure is a StoreError."""

    def __init__(self, url: str, *, lock_seconds: float = 30) -> None:
        try:
            self.url = _with_default_driver(sa.make_url(url))
            self._engine = _create_engine(self.url, lock_seconds)
        except (sa.exc.ArgumentError, ValueError):
            raise UsageError(f"[data_quality] store_url is not a database URL: {hide_secrets(url)}") from None
        except ImportError as error:
            extra = "postgres" if url.startswith("postgres") else "mysql"
            raise UsageError(f"the store needs {error.name}: pip install 'airflow-dq-provider[{extra}]'") from None
        self._ready = False
        self._opening = threading.Lock()

    @property
    def is_local(self) -> bool:
        """Whether only this machine can see it."""
        return self.url.get_backend_name() == "sqlite"

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with self._explained(), self._open().connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """One transaction: all of it is stored or none."""
        with self._explained(), self._open().begin() as connection:
            if self.is_local:
                # SQLite waits for the write lock only when a transaction asks for it before reading.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        self._engine.dispose()

    def _open(self) -> sa.Engine:
        with self._opening:
            if not self._ready:
                if self.is_local and self.url.database:
                    Path(self.url.database).parent.mkdir(parents=True, exist_ok=True)
                bring_up_to_date(self._engine)
                self._ready = True
        return self._engine

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.SQLAlchemyError, FileExistsError, NotADirectoryError, PermissionError) as error:
            cause = re.sub(r"\s+", " ", str(getattr(error, "orig", None) or error))[:300]
            message = f"the store at {self.url.render_as_string()} cannot be used: {cause}"
            raise StoreError(hide_secrets(message, [self.url.password])) from None


def upsert(
    connection: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]], *, replace: bool = True
) -> None:
    """Insert rows. One whose primary key exists replaces the stored row or, without `replace`, is dropped."""
    if not rows:
        return
    keys = [column.name for column in table.primary_key]
    changed = [name for name in rows[0] if name not in keys] if replace else []
    statement: Any
    if connection.dialect.name in {"mysql", "mariadb"}:
        from sqlalchemy.dialects import mysql

        statement = mysql.insert(table)
        statement = statement.on_duplicate_key_update({name: statement.inserted[name] for name in changed or keys})
    else:
        if connection.dialect.name == "sqlite":
            from sqlalchemy.dialects import sqlite

            statement = sqlite.insert(table)
        else:
            from sqlalchemy.dialects import postgresql

            statement = postgresql.insert(table)
        updates = {name: statement.excluded[name] for name in changed}
        statement = (
            statement.on_conflict_do_update(index_elements=keys, set_=updates)
            if updates
            else statement.on_conflict_do_nothing()
        )
    # Writers that lock rows in one order cannot deadlock.
    connection.execute(statement, sorted(rows, key=lambda row: [row[key] for key in keys]))


def _with_default_driver(url: sa.URL) -> sa.URL:
    return url.set(drivername=_DRIVERS.get(url.drivername, url.drivername))


def _create_engine(url: sa.URL, lock_seconds: float) -> sa.Engine:
    if url.get_backend_name() == "sqlite":
        return sa.create_engine(url, connect_args={"timeout": lock_seconds})
    seconds = max(1, round(lock_seconds))
    if url.get_backend_name() == "postgresql":
        # The server probes too, or a worker that vanished would keep its locks for hours.
        probing = "".join(f"; SET tcp_{name} = {value}" for name, value in _KEEP_ALIVE.items())
        setting, patience = f"SET lock_timeout = '{seconds}s'{probing}", _KEEP_ALIVE | {"tcp_user_timeout": 60_000}
    else:
        setting, patience = f"SET innodb_lock_wait_timeout = {seconds}", {"read_timeout": _SILENCE_SECONDS}
    defaults = {"connect_timeout": _CONNECT_SECONDS} | patience
    engine = sa.create_engine(
        url,
        connect_args={name: value for name, value in defaults.items() if name not in url.query},
        isolation_level="READ COMMITTED",
        pool_pre_ping=True,
    )

    @sa.event.listens_for(engine, "connect")
    def limit_waits(connection: Any, _record: object) -> None:
        connection.cursor().execute(setting)
        connection.commit()

    return engine
