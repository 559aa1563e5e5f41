"""SQLite, which has no comments, owners or partitions."""

from collections.abc import Collection

from airflow_dq_provider.health.collectors.base import Collector, Found, optional
from airflow_dq_provider.health.entry import Entry

_SIZES = "SELECT tbl_name, sum(pgsize) FROM dbstat('main', 1) JOIN sqlite_master USING (name) GROUP BY tbl_name"


class SqliteCollector(Collector):
    def databases(self) -> list[str]:
        return ["main"]

    def entries(self, database: str, names: Collection[str], *, everything: bool) -> Found:
        listing = "SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
        kinds: dict[str, str] = dict(self.query(listing))
        sizes: dict[str, int] = dict(optional(lambda: self.query(_SIZES)) or ())  # not every build has dbstat

        def read(name: str) -> Entry:
            rows = self.query(f"SELECT name, type, NULL FROM pragma_table_xinfo({self.text(name)}) WHERE hidden <> 1")
            columns = tuple(self.column(*row) for row in rows)
            return Entry(name=name, columns=columns, comment=None, is_view=kinds[name] == "view", bytes=sizes.get(name))

        # A view of a dropped table would fail one query of them all, and there is no round trip to save.
        chosen = (name for name, kind in kinds.items() if name.lower() in names or (everything and kind == "table"))
        return self.one_by_one(chosen, read)


COLLECTOR = SqliteCollector
