"""Trino: a few queries for a schema, and one more for each partitioned table. It tells no owners, times or sizes."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from airflow_dq_provider.health.collectors.base import Collector, Found, by_name, optional
from airflow_dq_provider.health.entry import Entry, dated_partitions
from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.warehouses.catalog import TableInfo


class TrinoCollector(Collector):
    def databases(self, catalog: str = "") -> list[str]:
        rows = self.query(f"SHOW SCHEMAS FROM {self.engine.quoted(self._catalog(catalog))}")
        return [name for (name,) in rows if name != "information_schema"]

    def entries(self, database: str, names: Collection[str], *, everything: bool) -> Found:
        given, _, schema = database.rpartition(".")
        catalog = self._catalog(given)
        views = self.engine.quoted(catalog, "information_schema")
        among = f"({everything} OR {self.among('table_name', names)})"
        chosen = f"table_schema = {self.text(schema)} AND {among}"
        tables = self.query(f"SELECT table_name, table_type FROM {views}.tables WHERE {chosen}")
        rows = self.query(f"""
            SELECT table_name, column_name, data_type, comment, extra_info FROM {views}.columns
            WHERE {chosen} ORDER BY ordinal_position""")
        comments: dict[str, str] = dict(
            self.query(f"""
                SELECT table_name, comment FROM system.metadata.table_comments
                WHERE catalog_name = {self.text(catalog)} AND schema_name = {self.text(schema)} AND {among}""")
        )
        columns, keys = self.columns_by_table(row[:4] for row in rows), defaultdict[str, list[str]](list)
        for table, column, _, _, extra in rows:
            keys[table] += [column] * (extra == "partition key")
        entries = (
            Entry(
                name=name,
                columns=columns.get(name, ()),
                partition_columns=tuple(keys[name]),
                comment=comments.get(name) or "",
                is_view=kind == "VIEW",
            )
            for name, kind in tables
        )
        return by_name(self._with_days(entry, catalog, schema) if keys[entry.name] else entry for entry in entries)

    def _spellings(self, database: str) -> list[str]:
        catalog, _, schema = database.rpartition(".")
        return [database] * (schema in self.databases(catalog))

    def _with_days(self, entry: Entry, catalog: str, schema: str) -> Entry:
        info = TableInfo((catalog, schema, entry.name), (), entry.partition_columns)
        listed = optional(lambda: self.warehouse.partitions(info)) or []
        day_column, days = dated_partitions(({level.column: level.value for level in it.levels}, 0) for it in listed)
        return replace(entry, day_column=day_column, days=days)

    def _catalog(self, given: str) -> str:
        if not (catalog := given or self.warehouse.source.catalog):
            raise CheckError("the connection names no catalog, so write CATALOG.SCHEMA")
        return catalog


COLLECTOR = TrinoCollector
