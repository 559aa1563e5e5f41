"""Times whole `dq impact` processes on a store with 10,000 tables and 500,000 column edges."""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from airflow_dq_provider.model.lineage import Edge, Flow, Job
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.flows import save_flow
from airflow_dq_provider.store.jobs import save_jobs

LAYERS, WIDTH, COLUMNS = 10, 1000, 50
REPEATS = 5
# Every table descends from `source.root`, which makes it the worst case.
QUESTIONS = ["l7.t0", "l0.t0", "l0.t0.c0", "source.root"]


def fill(url: str) -> None:
    """Each table takes half its columns from each of two tables in the layer before, and joins them on the first."""
    pick = random.Random(1)
    sources = [Table("warehouse", "source", "root")] * 2
    with Store(url).write() as connection:
        for layer in range(LAYERS):
            tables = [Table("warehouse", f"l{layer}", f"t{number}") for number in range(WIDTH)]
            for number, table in enumerate(tables):
                parents = sorted(set(pick.sample(sources, 2)))
                edges = tuple(
                    Edge(
                        parent,
                        table,
                        {f"c{column}": [f"c{column}"] for column in range(position, COLUMNS, len(parents))},
                        {"c0": ["join"]},
                    )
                    for position, parent in enumerate(parents)
                )
                job = Job(f"dag_{layer}_{number % 50}", f"load_{number}", f"team_{number % 20}")
                save_jobs(connection, [job])
                save_flow(connection, job, Flow(frozenset(parents), frozenset({table}), edges))
            sources = tables


def time_command(url: str, *arguments: str) -> tuple[float, float, str]:
    """Return the CPU seconds, the wall seconds and the output."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    output = subprocess.check_output(
        [Path(sys.executable).with_name("dq"), "impact", *arguments],
        env=os.environ | {"AIRFLOW__DATA_QUALITY__STORE_URL": url},
        text=True,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, time.perf_counter() - started, output


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        url = f"sqlite:///{folder}/store.db"
        fill(url)
        print(f"{LAYERS * WIDTH:,} tables, {LAYERS * WIDTH * COLUMNS:,} column edges; best of {REPEATS}")
        print(f"{'Impact of':12} {'Tables':>7} {'Columns':>8} {'CPU s':>6} {'Wall s':>7}")
        for name in QUESTIONS:
            tables = json.loads(time_command(url, name, "--json")[2])["tables"]
            cpu, wall, _ = zip(*(time_command(url, name) for _ in range(REPEATS)), strict=True)
            columns = sum(len(table["columns"]) for table in tables)
            print(f"{name:12} {len(tables):7,} {columns:8,} {min(cpu):6.2f} {min(wall):7.2f}")


if __name__ == "__main__":
    main()
