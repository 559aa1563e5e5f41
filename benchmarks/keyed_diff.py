"""A keyed diff between PostgreSQL and DuckDB, with ten planted differences.

python -m benchmarks.keyed_diff postgresql://user@host/scratch [ROWS]
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from airflow_dq_provider.checks.monitors import build_monitor
from airflow_dq_provider.checks.run import check_monitor
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.warehouses.base import Warehouse
from airflow_dq_provider.warehouses.pool import Warehouses
from airflow_dq_provider.warehouses.urls import source_from_url

TABLE = "dq_benchmark_diff"
CREATE = f"""
    CREATE TABLE {TABLE} AS
    SELECT n AS id, CAST(n % 9973 * 0.25 AS DECIMAL(12, {{scale}})) AS amount, md5(CAST(n AS TEXT)) AS note,
        TIMESTAMP '2026-01-01' + n * INTERVAL '1 second' AS created_at, n % 2 = 0 AS is_paid
    FROM generate_series(1, {{rows}}) AS numbers(n)"""
PLANTED = (
    f"DELETE FROM {TABLE} WHERE id IN (3, 30, 300)",
    f"INSERT INTO {TABLE} SELECT * FROM {TABLE} WHERE id IN (4, 40)",
    f"UPDATE {TABLE} SET amount = amount + 0.0001 WHERE id IN (5, 50, 500)",
    f"UPDATE {TABLE} SET note = NULL WHERE id IN (6, 60)",
)


def load(url: str, copy: Path, rows: int) -> None:
    import duckdb

    Warehouse(source_from_url(url)).execute(CREATE.format(scale=2, rows=rows))
    with duckdb.connect(copy) as connection:
        for statement in (CREATE.format(scale=4, rows=rows), *PLANTED):
            connection.execute(statement)


def compare(url: str, copy: Path, rows: int) -> None:
    fetched, query = [], Warehouse.query

    def counting(*arguments, **options):
        answer = query(*arguments, **options)
        fetched.append(len(answer))
        return answer

    Warehouse.query = counting
    sources = {"copy": source_from_url(f"duckdb:///{copy}"), "source": source_from_url(url)}
    rule = {"check": "cross_table_diff", "keys": "id", "other": {"table": TABLE, "conn_id": "source"}}
    monitor = build_monitor({"table": TABLE, "conn_id": "copy", "rules": [rule]})
    started = time.perf_counter()
    with Warehouses(sources.__getitem__) as warehouses:
        checked = check_monitor(monitor, at=datetime.now(UTC), warehouses=warehouses, store=Store("sqlite://"))
    print(checked.report.results[0].message)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{time.perf_counter() - started:.1f} s, {sum(fetched) / rows:.2%} of the rows moved, {megabytes:.0f} MB")


def main(url: str, rows: str = "1000000") -> None:
    with tempfile.TemporaryDirectory() as folder:
        arguments = (url, Path(folder, "copy.db"), int(rows))
        try:
            # In a process of its own, so that its memory is not counted.
            loader = multiprocessing.Process(target=load, args=arguments)
            loader.start()
            loader.join()
            compare(*arguments)
        finally:
            Warehouse(source_from_url(url)).execute(f"DROP TABLE IF EXISTS {TABLE}")


if __name__ == "__main__":
    main(*sys.argv[1:])
