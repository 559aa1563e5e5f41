"""A gate that is stopped, or loses its warehouse, in the middle of a query."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from airflow.sdk import DAG
from airflow.sdk.exceptions import AirflowException, AirflowFailException, AirflowTaskTimeout

from airflow_dq_provider.model.table import Table
from airflow_dq_provider.operators import DataQualityOperator
from airflow_dq_provider.warehouses import base, call
from tests.gates import context_of, prepare, run_task, state_of, stored_reports
from tests.servers.proxy import Proxy
from tests.warehouses.opening import on
from tests.warehouses.slow_queries import SlowQuery

SCHEMES = {"postgresql": "postgres", "spark": "hiveserver2"}


@pytest.fixture(scope="module")
def table(engine):
    return engine.table({"id": "int"}, [(1,)])


@pytest.fixture
def connect(engine, monkeypatch):
    def connect(url):
        scheme, _, rest = url.partition("://")
        rest = rest.replace("/memory/default", "/default?catalog=memory")
        monkeypatch.setenv("AIRFLOW_CONN_REAL", f"{SCHEMES.get(scheme, scheme)}://{rest}")

    connect(engine.url)
    return connect


def gate_on(table, sql, strength, **options):
    rules = [{"check": "row_count"}, {"check": "custom_sql", "sql": sql, "expect": "value = 1", "strength": strength}]
    return DataQualityOperator(task_id="gate", dag=DAG("pipeline"), conn_id="real", table=table, rules=rules, **options)


def standing(table):
    return state_of("", Table("real", *table.split("."))).standing()


@contextmanager
def once_running(slow, action):
    def watch():
        slow.await_running(True)
        action()

    with ThreadPoolExecutor(1) as thread:
        watching = thread.submit(watch)
        yield
        watching.result()


@on("postgres", "mysql", "spark", "trino")
@pytest.mark.parametrize("cause", ["clear", "execution_timeout"])
def test_a_stopped_gate_leaves_no_query_and_no_pass(engine, table, connect, request, cause):
    slow, view = SlowQuery(engine), f"{table}_{cause}"
    sql = slow.sql
    if engine.name == "spark":
        # A rule may not call java_method itself.
        engine.run(f"CREATE VIEW {view} AS {sql}")
        sql = f"SELECT MAX(CONCAT(a, b)) FROM {view}"
    # The rule is weak, so the error of a cancelled query would let the gate pass.
    gate = gate_on(table, sql, "weak")
    context = context_of(gate)
    operator = prepare(gate, context)

    def stop(*_):
        """What Airflow's handlers of SIGTERM and SIGALRM do."""
        if cause == "execution_timeout":
            raise AirflowTaskTimeout
        operator.on_kill()

    earlier = signal.signal(signal.SIGUSR1, stop)
    request.addfinalizer(lambda: signal.signal(signal.SIGUSR1, earlier))
    with (
        once_running(slow, lambda: os.kill(os.getpid(), signal.SIGUSR1)),
        pytest.raises(AirflowException if cause == "clear" else AirflowTaskTimeout),
    ):
        operator.execute(context)

    slow.await_running(False)
    assert (stored_reports(), standing(table)) == ([], "pending")


@on("postgres")
@pytest.mark.parametrize("fault", [Proxy.die, Proxy.drop, Proxy.hang])
def test_a_lost_warehouse_blocks_with_a_whole_report_and_the_retry_clears(engine, table, connect, monkeypatch, fault):
    monkeypatch.setattr(call, "STOP_SECONDS", 0.1)
    monkeypatch.setattr(base, "_CLOSE_SECONDS", 0.1)
    sql = "SELECT LENGTH('the cue') - 6"
    with Proxy(f"{engine.url}?sslmode=disable") as proxy, pytest.raises(AirflowException) as failure:
        connect(proxy.url)
        proxy.on("the cue", lambda: fault(proxy))
        run_task(gate_on(table, sql, "strong", timeout="1s" if fault is Proxy.hang else None))

    assert not isinstance(failure.value, AirflowFailException)
    [report] = stored_reports()
    assert (len(report.results), report.results[1].status, standing(table)) == (2, "error", "blocked")

    connect(engine.url)
    run_task(gate_on(table, sql, "strong"), try_number=2)
    assert ([report.status for report in stored_reports()], standing(table)) == (["pass", "error"], "clear")
