"""What several commands open and look up."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager

import sqlalchemy as sa

from airflow_dq_provider import settings
from airflow_dq_provider.cli.output import logs_to_stderr
from airflow_dq_provider.model.errors import UsageError, nearest_spelling
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.columns import NAME_LENGTH
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.result_tables import reports, results, tables
from airflow_dq_provider.store.tables import find_tables, table_from_row

_MOST_SUGGESTED_AMONG = 5000


@contextmanager
def opened_store() -> Iterator[Store]:
    """What is printed inside the block goes to standard error."""
    with logs_to_stderr(), closing(Store(settings.store_url())) as store:
        yield store


@contextmanager
def stored(*, write: bool = False) -> Iterator[sa.Connection]:
    with opened_store() as store, store.write() if write else store.read() as connection:
        yield connection


def find_table(connection: sa.Connection, name: str, conn_id: str | None = None) -> Table:
    """Return the one stored table that `name` means. `conn_id` may also be a warehouse's name."""
    found = find_tables(connection, name)
    if not found:
        known = map(table_from_row, connection.execute(sa.select(tables).limit(_MOST_SUGGESTED_AMONG)))
        hint = nearest_spelling(name, (str(table) if "." in name else table.name for table in known))
        raise UsageError(f"the store knows no table '{name}'{hint}")
    choices = ", ".join(f"{table} in {table.warehouse}" for table in found)
    if conn_id is not None:
        found = [
            table for table in found if table.warehouse == conn_id or _was_checked_through(connection, table, conn_id)
        ]
    if not found:
        raise UsageError(f"the store knows no table '{name}' in {conn_id}, only {choices}")
    if len(found) > 1:
        remedy = "its database, or --conn-id" if len({table.database for table in found}) > 1 else "--conn-id"
        raise UsageError(f"'{name}' may be {choices}: give {remedy}")
    return found[0]


def find_checked_table(connection: sa.Connection, arguments: Namespace) -> Table:
    """For a command that takes TABLE, --conn-id and --url."""
    from airflow_dq_provider.warehouses.urls import source_from_url

    warehouse = source_from_url(arguments.url).name if arguments.url else arguments.conn_id
    return find_table(connection, arguments.table, warehouse)


def read_partition(text: str) -> Partition:
    if "$" in text:
        raise UsageError(f"--partition takes a resolved partition such as dt=20260102, not '{text}'")
    try:
        return Partition.parse(text)
    except ValueError as error:
        raise UsageError(f"--partition: {error}") from None


def report_filters(partition: str | None, rule: str | None) -> list[sa.ColumnElement[bool]]:
    filters: list[sa.ColumnElement[bool]] = []
    if partition:
        filters.append(reports.c.partition_key == read_partition(partition).key)
    if rule:
        filters.append(sa.exists().where(results.c.report_id == reports.c.id, results.c.rule == rule[:NAME_LENGTH]))
    return filters


def _was_checked_through(connection: sa.Connection, table: Table, conn_id: str) -> bool:
    through = sa.select(reports.c.id).where(reports.c.table_id == table.id, reports.c.conn_id == conn_id).limit(1)
    return connection.execute(through).first() is not None
