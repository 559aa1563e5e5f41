"""PostgreSQL: four queries for a schema of any size."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from airflow_dq_provider.health.collectors.base import Collector, Found, by_name
from airflow_dq_provider.health.entry import Counters, Entry, dated_partitions

_FIRST_BOUND = re.compile(r"FOR VALUES (?:FROM|IN) \('?([^',)]+)")
# Asking for the size of a table that is being rewritten would wait for its lock.
_SIZE = """
    CASE WHEN c.oid IN (SELECT relation FROM pg_catalog.pg_locks WHERE mode = 'AccessExclusiveLock')
        THEN c.relpages * current_setting('block_size')::bigint ELSE pg_total_relation_size(c.oid) END"""


class PostgresCollector(Collector):
    def databases(self) -> list[str]:
        query = "SELECT nspname FROM pg_catalog.pg_namespace WHERE nspname !~ '^(pg_|information_schema$)'"
        return [name for (name,) in self.query(query)]

    def entries(self, database: str, names: Collection[str], *, everything: bool) -> Found:
        chosen = f"""
            c.relnamespace = {self.text(self.engine.quoted(database))}::regnamespace
            AND c.relkind IN ('r', 'p', 'm', 'f', 'v')
            AND ({self.among('c.relname::text COLLATE "default"', names)} OR {everything} AND NOT c.relispartition)"""
        tables = self.query(f"""
            SELECT c.oid, c.relname, c.relkind::text, pg_get_userbyid(c.relowner), coalesce(d.description, ''),
                ARRAY(SELECT lower(a.attname::text) FROM pg_catalog.pg_attribute a
                    WHERE a.attrelid = p.partrelid AND a.attnum = ANY (p.partattrs) ORDER BY a.attnum)
            FROM pg_catalog.pg_class c
            LEFT JOIN pg_catalog.pg_partitioned_table p ON p.partrelid = c.oid
            LEFT JOIN pg_catalog.pg_description d
                ON d.objoid = c.oid AND d.classoid = 'pg_catalog.pg_class'::regclass AND d.objsubid = 0
            WHERE {chosen}""")
        # A domain counts as the type that it is made from.
        columns = self.query(f"""
            SELECT c.oid, a.attname, format_type(coalesce(nullif(t.typbasetype, 0), a.atttypid), NULL),
                col_description(c.oid, a.attnum)
            FROM pg_catalog.pg_class c
            JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
            JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
            WHERE {chosen} ORDER BY c.oid, a.attnum""")
        columns_of, parts_of = self.columns_by_table(columns), self._parts(chosen)
        return by_name(
            Entry(
                name=name,
                columns=columns_of.get(oid, ()),
                partition_columns=tuple(keys) or ("an expression",) * (kind == "p"),
                owner=owner,
                comment=comment,
                is_view=kind == "v",
                **(_storage(keys, parts_of[oid]) if kind in "rpm" else {}),
            )
            for oid, name, kind, owner, comment, keys in tables
        )

    def _parts(self, chosen: str) -> dict[int, list[tuple[Any, ...]]]:
        """For each table, a row for every relation that holds its rows, with the bound of its top partition."""
        rows = self.query(f"""
            WITH RECURSIVE tree(root, oid, bound) AS (
                SELECT c.oid, c.oid, NULL::text COLLATE "C" FROM pg_catalog.pg_class c WHERE {chosen}
                UNION ALL
                SELECT root, c.oid, coalesce(bound, pg_get_expr(c.relpartbound, 0))
                FROM tree JOIN pg_catalog.pg_inherits ON inhparent = tree.oid
                JOIN pg_catalog.pg_class c ON c.oid = inhrelid)
            SELECT root, bound, {_SIZE},
                pg_stat_get_numscans(c.oid) + (
                    SELECT coalesce(sum(pg_stat_get_numscans(indexrelid)), 0)::bigint
                    FROM pg_catalog.pg_index WHERE indrelid = c.oid),
                pg_stat_get_tuples_inserted(c.oid) + pg_stat_get_tuples_updated(c.oid),
                pg_stat_get_tuples_updated(c.oid) + pg_stat_get_tuples_deleted(c.oid),
                current_setting('track_counts')::boolean,
                pg_size_bytes(current_setting('min_parallel_table_scan_size')),
                current_setting('max_parallel_workers_per_gather')::int
            FROM tree JOIN pg_catalog.pg_class c ON c.oid = tree.oid WHERE c.relkind IN ('r', 'm')""")
        found = defaultdict(list)
        for root, *part in rows:
            found[root].append(tuple(part))
        return found


def _storage(keys: list[str], parts: list[tuple[Any, ...]]) -> dict[str, Any]:
    if not parts:
        return {"bytes": 0}
    bounds, sizes, scans, added, changed, (is_counting, *_), (parallel_from, *_), (workers, *_) = zip(
        *parts, strict=True
    )
    sizes = tuple(size or 0 for size in sizes)  # NULL for one that was dropped meanwhile
    firsts = (_FIRST_BOUND.match(bound or "") if len(keys) == 1 else None for bound in bounds)
    day_column, days = dated_partitions(
        ({keys[0]: first[1]}, size) for first, size in zip(firsts, sizes, strict=True) if first
    )
    scans_per_read = len(parts) * (1 + workers * (sum(sizes) >= parallel_from))
    counters = Counters(sum(scans), sum(added), sum(changed), scans_per_read) if is_counting else None
    return {"bytes": sum(sizes), "day_column": day_column, "days": days, "counters": counters}


COLLECTOR = PostgresCollector
