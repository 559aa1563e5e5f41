"""DuckDB, which has comments, but no owners or partitions."""

from collections.abc import Collection

from airflow_dq_provider.health.collectors.base import Collector, Found, by_name, optional
from airflow_dq_provider.health.entry import Entry
from airflow_dq_provider.warehouses.catalog import TableInfo


class DuckDbCollector(Collector):
    def databases(self) -> list[str]:
        query = "SELECT schema_name FROM duckdb_schemas() WHERE database_name = current_database()"
        return [name for (name,) in self.query(query)]

    def entries(self, database: str, names: Collection[str], *, everything: bool) -> Found:
        within = f"database_name = current_database() AND schema_name = {self.text(database)} AND NOT internal"
        chosen = f"{within} AND ({everything} OR {self.among('table_name', names)})"
        tables = self.query(f"""
            SELECT database_name, table_name, comment, false FROM duckdb_tables() WHERE {chosen} UNION ALL
            SELECT database_name, view_name, comment, true FROM duckdb_views()
            WHERE {within} AND {self.among("view_name", names)}""")
        query = "SELECT table_name, column_name, data_type, comment FROM duckdb_columns()"
        columns = self.columns_by_table(self.query(f"{query} WHERE {chosen} ORDER BY column_index"))
        return by_name(
            Entry(
                name=name,
                columns=columns.get(name, ()),
                comment=comment or "",
                is_view=is_view,
                bytes=None if is_view else self._size((catalog, database, name)),
            )
            for catalog, name, comment, is_view in tables
        )

    def _size(self, parts: tuple[str, ...]) -> int | None:
        return optional(lambda: self.engine.table_size(self.warehouse, TableInfo(parts, ())))


COLLECTOR = DuckDbCollector
