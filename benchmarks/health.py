"""How long `dq health run` takes on a PostgreSQL schema of many tables.

    python -m benchmarks.health [--tables 1000 10000] [--url URL]

It makes a database of its own, which also holds the store, and drops it afterwards. The server is the one at --url or
DQ_TEST_POSTGRES_URL, or else is started. Half of the tables have a task that joins two others, with a week of runs.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psycopg

from airflow_dq_provider.model.lineage import Edge, Evidence, Flow, Job, Run, Scan, Written
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.flows import save_flow
from airflow_dq_provider.store.health import company_health
from airflow_dq_provider.store.jobs import save_jobs
from airflow_dq_provider.store.runs import save_runs
from airflow_dq_provider.warehouses.urls import source_from_url
from tests.servers import postgres

LAYERS = ("ods", "dwd", "dws", "ads")
# A few column names are in most tables, and most are in a few.
WORDS = [f"column_{number}" for number in range(3000)]
FREQUENCIES = [1 / (rank + 1) for rank in range(len(WORDS))]


@contextmanager
def own_database(server_url: str) -> Iterator[str]:
    name = f"health_{uuid.uuid4().hex[:8]}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield f"{server_url.rpartition('/')[0]}/{name}"
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def create_tables(url: str, count: int) -> list[Table]:
    generator, source = random.Random(1), source_from_url(url)
    names = [f"bench.{LAYERS[number % len(LAYERS)]}_{number}" for number in range(count)]
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("SET synchronous_commit = off; CREATE SCHEMA bench")
        for name in names:
            words = sorted(set(generator.choices(WORDS, FREQUENCIES, k=24)))
            columns = ", ".join(f"{word} {'int' if len(word) % 2 else 'varchar(40)'}" for word in words)
            comments = "".join(f"COMMENT ON COLUMN {name}.{word} IS 'described';" for word in words[:5])
            connection.execute(f"CREATE TABLE {name} (id bigint, {columns}); {comments}")
        connection.execute("ANALYZE pg_class, pg_attribute, pg_description")
    return list(map(source.identify, names))


def record_lineage(store_url: str, tables: list[Table]) -> None:
    now, half = datetime.now(UTC), len(tables) // 2
    with closing(Store(store_url)) as store, store.write() as connection:
        for target, left, right in zip(tables[half:], tables, tables[1:], strict=False):
            job, keys = Job("etl", target.name, "data-eng"), ((left, "id"), (right, "id"))
            edges = (Edge(left, target), Edge(right, target))
            evidence = Evidence(target, joins=1, join_keys=(keys,), selected=keys, used=keys)
            save_jobs(connection, [job])
            save_flow(connection, job, Flow(frozenset({left, right}), frozenset({target}), edges, (evidence,)))
            work = {"scans": (Scan(left), Scan(right)), "written": (Written(target, "append", rows=1),)}
            times = [now - timedelta(days=days) for days in range(7)]
            save_runs(
                connection, [Run(job=job, run_id=str(at), outcome="success", started_at=at, **work) for at in times]
            )


def measure(url: str, count: int) -> str:
    """Run the command in a process of its own, so that its start and its memory count."""
    command = [Path(sys.executable).parent / "dq", "health", "run", "--url", url, "--database", "bench"]
    start = time.perf_counter()
    process = subprocess.Popen(
        command, env=os.environ | {"AIRFLOW__DATA_QUALITY__STORE_URL": url}, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    with closing(Store(url)) as store, store.read() as connection:
        company = company_health(connection)
    assert status == 0 and company and company.tables == count
    return f"{wall:.1f} s | {usage.ru_utime + usage.ru_stime:.1f} s | {usage.ru_maxrss / 1024:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--url", default=os.environ.get("DQ_TEST_POSTGRES_URL"))
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server_url = arguments.url or stack.enter_context(postgres.serve(folder))
        print("| Tables | Run | Wall time | CPU time of dq | Peak memory |\n|---|---|---|---|---|")
        for count in arguments.tables:
            with own_database(server_url) as url:
                tables = create_tables(url, count)
                print(f"| {count:,} | first | {measure(url, count)} |", flush=True)
                record_lineage(url, tables)
                print(f"| {count:,} | again, with lineage | {measure(url, count)} |", flush=True)


if __name__ == "__main__":
    main()
