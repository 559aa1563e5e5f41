"""Creates and migrates the store's tables, safely when many processes start at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from airflow_dq_provider.model.errors import StoreError

VERSION_TABLE = "dq_schema_version"
MIGRATIONS = Path(__file__).with_name("migrations")
_POSTGRES_LOCK = 0x64715F736368656D
_MYSQL_ALREADY_THERE = {1050, 1060, 1061}  # a table, a column, an index


def known_revisions() -> list[str]:
    """Read from the file names (`0001_results.py`), so that a current store is opened without importing Alembic."""
    return sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def bring_up_to_date(engine: sa.Engine) -> None:
    with engine.connect() as connection:
        if _is_current(connection):
            return
    # Imported before the lock is taken, since others wait for it.
    from alembic import command, config

    with engine.connect() as connection, _alone(connection):
        if not _is_current(connection):
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(settings, "head")
        connection.commit()


def _is_current(connection: sa.Connection) -> bool:
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return False
    revision = connection.scalar(sa.select(sa.column("version_num")).select_from(sa.table(VERSION_TABLE)))
    known = known_revisions()
    if revision is not None and revision not in known:
        raise StoreError(
            f"the store was written by a newer release (schema {revision}; this one knows up to {known[-1]}): "
            "upgrade airflow-dq-provider"
        )
    return bool(revision == known[-1])


@contextmanager
def _alone(connection: sa.Connection) -> Iterator[None]:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield
    elif connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_POSTGRES_LOCK)))
        yield
    else:
        if not connection.scalar(sa.select(sa.func.get_lock(VERSION_TABLE, 120))):
            raise StoreError("another process has been migrating the store for two minutes")
        try:
            with _resuming(connection):
                yield
        finally:
            connection.execute(sa.select(sa.func.release_lock(VERSION_TABLE)))


@contextmanager
def _resuming(connection: sa.Connection) -> Iterator[None]:
    """MySQL commits each step by itself, so a process that was killed has left a part of its migration behind."""

    def execute(cursor: Any, statement: str, parameters: Any, _context: object) -> bool:
        try:
            cursor.execute(statement, parameters)
        except connection.dialect.loaded_dbapi.OperationalError as error:
            if error.args[0] not in _MYSQL_ALREADY_THERE:
                raise
        return True

    sa.event.listen(connection.engine, "do_execute", execute)
    try:
        yield
    finally:
        sa.event.remove(connection.engine, "do_execute", execute)
