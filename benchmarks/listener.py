"""Measures the listener inside the task processes of a live Airflow, with whatever it has to import there.

`--fresh` starts each task in a new interpreter, so that nothing is preloaded.
"""

import argparse
import json
import sqlite3
import statistics
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from tests.servers.airflow import Airflow

REPEATS = 5
WAREHOUSE = """
    CREATE TABLE orders (dt, id, customer_id, amount, state);
    CREATE TABLE customers (id, region, name);
    CREATE TABLE sales (dt, region, orders, buyers, revenue);
"""
DAG = f'''
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG, chain, task

SQL = """
    INSERT INTO sales
    WITH paid AS (SELECT * FROM orders WHERE dt = '{{{{ ds }}}}' AND state IN ('paid', 'sent'))
    SELECT dt, coalesce(region, 'other'), count(paid.id), count(DISTINCT customer_id), sum(amount) / 100
    FROM paid LEFT JOIN customers ON customers.id = customer_id GROUP BY 1, 2
"""
with DAG("measured"):
    first = SQLExecuteQueryOperator(task_id="first-0", conn_id="warehouse", sql=SQL)
    sql = [SQLExecuteQueryOperator(task_id=f"sql-{{n}}", conn_id="warehouse", sql=SQL) for n in range({REPEATS})]
    chain(first, *sql, *[task(task_id=f"plain-{{n}}")(lambda: None)() for n in range({REPEATS})])
'''
# Plugins in the folder load before those of packages, so this one also pays for, and times, the product's.
STOPWATCH = """
import json, os, sys, time
from airflow.sdk.plugins_manager import AirflowPlugin
from pluggy import HookimplMarker

hookimpl = HookimplMarker("airflow")
clocks = lambda: (time.process_time(), time.perf_counter())
started, loaded_by = clocks(), os.getpid()
import airflow_dq_provider.integration.plugin
loading = [end - start for start, end in zip(started, clocks())]


def timed(task_instance, extra=(0, 0)):
    before = clocks()
    yield
    cpu, wall = (end - start + more for start, end, more in zip(before, clocks(), extra))
    with open(os.environ["TIMES"], "a") as file:
        print(json.dumps([task_instance.task_id, cpu, wall]), file=file)


class Stopwatch:
    @hookimpl(hookwrapper=True)
    def on_task_instance_running(self, task_instance):
        yield from timed(task_instance, loading if loaded_by == os.getpid() else (0, 0))

    @hookimpl(hookwrapper=True)
    def on_task_instance_success(self, task_instance):
        yield from timed(task_instance)


class StopwatchPlugin(AirflowPlugin):
    name = "stopwatch"
    listeners = [Stopwatch()]
"""
KINDS = {"plain": "No SQL", "sql": "SQL, catalog cached", "first": "SQL, catalog asked"}


def measure(home: Path, is_fresh: bool) -> list[list]:
    with closing(sqlite3.connect(home / "warehouse.db")) as connection:
        connection.executescript(WAREHOUSE)
    (home / "plugins").mkdir()
    (home / "plugins" / "stopwatch.py").write_text(STOPWATCH)
    times = home / "times.jsonl"
    environment = {
        "TIMES": str(times),
        "AIRFLOW_CONN_WAREHOUSE": json.dumps({"conn_type": "sqlite", "host": str(home / "warehouse.db")}),
        "AIRFLOW__CORE__EXECUTE_TASKS_NEW_PYTHON_INTERPRETER": str(is_fresh),
    }
    airflow = Airflow(home, env=environment)
    airflow.add_dag("measured", DAG)
    airflow.command("dq", "lineage", "problems").check_returncode()  # creates the store
    with airflow.live() as cluster:
        cluster.wait_for_dags("measured")
        assert cluster.trigger("measured", logical_date="2026-01-02T00:00:00Z").wait() == "success"
        cluster.wait_for(lambda: len(times.read_text().splitlines()) == 2 * (1 + 2 * REPEATS), "the last listener")
    assert "main.sales.revenue" in airflow.command("dq", "lineage", "downstream", "orders.amount").stdout
    return [json.loads(line) for line in times.read_text().splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fresh", action="store_true")
    with tempfile.TemporaryDirectory() as folder:
        entries = measure(Path(folder), parser.parse_args().fresh)
    cpu, wall = defaultdict(float), defaultdict(float)
    for task_id, cpu_seconds, wall_seconds in entries:
        cpu[task_id] += cpu_seconds
        wall[task_id] += wall_seconds
    print(f"{'Task (median)':22} {'CPU ms':>7} {'Wall ms':>8}")
    for kind, title in KINDS.items():
        medians = [statistics.median(clock[key] for key in clock if key.startswith(kind)) for clock in (cpu, wall)]
        print(f"{title:22} {medians[0] * 1000:7.1f} {medians[1] * 1000:8.1f}")


if __name__ == "__main__":
    main()
