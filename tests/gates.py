"""Runs the tasks of a real DAG object one by one, in this process and in any order, with no scheduler."""

import sqlite3
import uuid
from collections import defaultdict
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from airflow.sdk import DAG
from airflow.sdk.definitions.param import process_params

from airflow_dq_provider.api import open_store
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.columns import metadata
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.gate_states import load_state
from airflow_dq_provider.store.reports import load_reports

FIRED = datetime(2026, 1, 3, 2, tzinfo=UTC)
ORDERS = Table("warehouse", "main", "orders")
ON_ORDERS = {"conn_id": "warehouse", "table": "orders", "partition": "dt=$[yyyymmdd-1]"}


def run_sql(path, script):
    with closing(sqlite3.connect(path, timeout=60)) as connection:
        connection.executescript(script)


def bytes_of(path):
    """All that a SQLite file holds, freed pages included, even while another process writes to it."""
    with closing(sqlite3.connect(path, timeout=60)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        return connection.serialize()


@pytest.fixture
def warehouse(tmp_path, monkeypatch):
    """A function that runs SQL in the connection `warehouse`. `region` is NULL in one row of three on 20260102."""
    path = tmp_path / "warehouse.db"
    monkeypatch.setenv("AIRFLOW_CONN_WAREHOUSE", f'{{"conn_type": "sqlite", "host": "{path}"}}')
    run_sql(
        path,
        """
        CREATE TABLE orders (dt TEXT, id INTEGER, region TEXT, amount INTEGER);
        INSERT INTO orders VALUES ('20260101', 1, 'cn', 5),
            ('20260102', 1, 'cn', 10), ('20260102', 2, NULL, 20), ('20260102', 3, 'us', 30);
        CREATE TABLE copy AS SELECT * FROM orders;
        """,
    )
    return lambda script: run_sql(path, script)


def new_dag(dag_id="pipeline", **options):
    return DAG(dag_id, default_args=ON_ORDERS, **options)


def dag_run(**fields):
    defaults = {
        "run_id": "first",
        "run_type": "scheduled",
        "run_after": FIRED,
        "logical_date": None,
        "partition_key": None,
        "conf": {},
        "consumed_asset_events": [],
    }
    return SimpleNamespace(**defaults | fields)


def context_of(task, map_index=-1, try_number=1, first_try=1, **fields):
    run, pushed = dag_run(**fields), {}
    instance = SimpleNamespace(
        dag_id=task.dag_id,
        task_id=task.task_id,
        run_id=run.run_id,
        map_index=map_index,
        try_number=try_number,
        max_tries=first_try - 1 + (task.retries or 0),
        pushed=pushed,
        xcom_push=lambda key, value: pushed.update({key: value}),
    )
    return {
        "dag": task.dag,
        "dag_run": run,
        "ti": instance,
        "task": task,
        "params": process_params(task.dag, task, run.conf, suppress_exception=False),
        "outlet_events": defaultdict(SimpleNamespace),
    }


def prepare(task, context):
    """The operator as a worker has it just before `execute`."""
    operator = task.prepare_for_execution()
    operator.render_template_fields(context, task.dag.get_template_env())
    return context["task"] if task.is_mapped else operator


def run_task(task, context=None, **fields):
    context = context or context_of(task, **fields)
    return prepare(task, context).execute(context)


def state_of(partition="dt=20260102", table=ORDERS):
    with closing(open_store()) as store, store.read() as connection:
        return load_state(connection, table, Partition.parse(partition))


def stored_reports():
    with closing(open_store()) as store, store.read() as connection:
        return load_reports(connection, limit=1000)


def emptied(store):
    """Quicker than making a store on a server for each test."""
    with store.write() as connection:
        for table in metadata.sorted_tables:
            connection.execute(table.delete())
    return store


def empty_store_url(name, request):
    """A database of its own on SQLite, PostgreSQL or MySQL, which lasts as long as `request`."""
    if name == "sqlite":
        return f"sqlite:///{request.getfixturevalue('tmp_path_factory').mktemp('store') / 'store.db'}"
    server = Store(request.getfixturevalue(f"{name}_url")).url
    engine, database = sa.create_engine(server, isolation_level="AUTOCOMMIT"), f"store_{uuid.uuid4().hex[:10]}"

    def run(statement):
        with engine.connect() as connection:
            connection.exec_driver_sql(statement)
        engine.dispose()

    run(f"CREATE DATABASE {database}")
    request.addfinalizer(lambda: run(f"DROP DATABASE {database}" + " WITH (FORCE)" * (name == "postgres")))
    return server.set(database=database).render_as_string(hide_password=False)
