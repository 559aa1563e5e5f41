"""How long a real API server takes to serve each page from a large store, and what the plugin costs a task.

    python -m benchmarks.pages [--tables 10000] [--store-url URL]

An empty store is filled first, with 100 results for each table. Pass the same URL again to skip that.
"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

import sqlalchemy as sa

from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.result_tables import results
from benchmarks.pages_store import DAGS, NOW, dag_of, fill, make_tables, report_id
from tests.servers.airflow import Airflow

REPEATS = 9
# Airflow's own modules are loaded first, as they are in a task.
LOAD_PLUGIN = """
import json, time
import airflow.sdk.execution_time.task_runner, airflow.sdk.plugins_manager
wall, cpu = time.perf_counter(), time.process_time()
import airflow_dq_provider.integration.plugin
print(json.dumps([time.process_time() - cpu, time.perf_counter() - wall]))
"""
ADD_DAGS = f"""
from airflow.models.dag import DagModel
from airflow.models.dagbundle import DagBundleModel
from airflow.utils.session import create_session
with create_session() as session:
    session.merge(DagBundleModel(name="dags-folder"))
    session.flush()
    session.add_all(DagModel(dag_id=dag_id, bundle_name="dags-folder") for dag_id in {[*map(dag_of, range(DAGS))]})
"""


def addresses(tables):
    hourly, hub, usual = tables[0], tables[len(tables) // 2], tables[-5]
    return {
        "overview": "",
        "results": "results",
        "results: problems, page 20": "results?status=problems&page=20",
        "results: a name that all tables hold": "results?q=subject",
        "results: one table's name, red": f"results?q={usual.name}&status=red",
        "results: ten tables' names, passed": "results?q=subject_0123&status=pass",
        "results: one DAG": f"results?dag_id={dag_of(5)}",
        "results: a DAG with none": "results?dag_id=none&status=pass",
        "result": f"results/{report_id(usual, NOW)}",
        "result: 400 sources, thousands downstream": f"results/{report_id(hub, NOW)}",
        "partition": f"tables/{hub.id}/partition?partition=dt%3D20260301",
        "tables": "tables",
        "tables: search": "tables?q=123",
        "tables: held": "tables?show=held",
        "tables: never checked": "tables?show=unchecked",
        "table": f"tables/{usual.id}",
        "table: hourly, 30 rules": f"tables/{hourly.id}",
        "table: hourly, 30 rules, 90 days": f"tables/{hourly.id}?days=90",
        "lineage": f"tables/{usual.id}/lineage",
        "lineage: 800 neighbours": f"tables/{hub.id}/lineage",
        "lineage: 800 neighbours, depth 4": f"tables/{hub.id}/lineage?depth=4",
        "lineage: 800 neighbours, columns": f"tables/{hub.id}/lineage?columns=1",
        "lineage: 800 neighbours, one column": f"tables/{hub.id}/lineage?column=column_03",
        "health": "health",
        "health: search, by size": "health?q=team_1&sort=-bytes",
        "health: by team": "health?by=team",
        "health: one team": "health?group=team&name=team_7",
        "export of every table's health": "health.csv",
    }


def time_page(cluster, path):
    """The median CPU time of the server and the median wall time, in seconds, after one request to warm up."""

    def cpu_so_far():
        processes = [cluster.api_server, *cluster.api_server.children(recursive=True)]
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    samples = []
    for _ in range(1 + REPEATS):
        cpu, wall = cpu_so_far(), time.perf_counter()
        cluster.request("GET", f"/data-quality/{path}", user="viewer").raise_for_status()
        wall = time.perf_counter() - wall
        samples.append((cpu_so_far() - cpu, wall))
    return medians(samples[1:])


def medians(samples):
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def count_results(store):
    with store.read() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(results))


def show(name, cpu, wall):
    print(f"| {name} | {cpu * 1000:.0f} | {wall * 1000:.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tables", type=int, default=10_000)
    parser.add_argument("--store-url", help="a disposable store (default: a temporary SQLite file)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        url, tables = options.store_url or f"sqlite:///{folder}/store.db", make_tables(options.tables)
        store = Store(url)
        if not count_results(store):
            fill(store, tables)
        print(f"{len(tables):,} tables, {count_results(store):,} results, {DAGS:,} DAGs, {store.url.drivername}\n")
        print("| Page | CPU (ms) | Wall (ms) |\n|---|---:|---:|")
        airflow = Airflow(Path(folder, "airflow"), env={"AIRFLOW__DATA_QUALITY__STORE_URL": url})
        airflow.command("python", "-c", ADD_DAGS).check_returncode()
        with airflow.live(users={"viewer": "viewer"}, api_only=True) as cluster:
            for name, path in addresses(tables).items():
                show(name, *time_page(cluster, path))
        loads = [json.loads(airflow.command("python", "-c", LOAD_PLUGIN).stdout.splitlines()[-1]) for _ in range(5)]
        show("loading the plugin in a task", *medians(loads))


if __name__ == "__main__":
    main()
