"""A store that fails and a process that dies: never a pass, never half a report, and nothing doubled."""

import json
import multiprocessing
import os
import signal
import sqlite3
from collections import Counter
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from functools import partial
from itertools import count

import pytest
import sqlalchemy as sa
from airflow.sdk.exceptions import AirflowException, AirflowFailException

from airflow_dq_provider.alerts import delivery
from airflow_dq_provider.api import open_store
from airflow_dq_provider.integration.gates import store as gate_store
from airflow_dq_provider.operators import DataQualityOperator, NullCheckOperator
from airflow_dq_provider.store.alert_tables import alerts
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.result_tables import measurements
from tests.alerts.receivers import Slack
from tests.engines import engine_params
from tests.gates import context_of, empty_store_url, new_dag, run_task, state_of, stored_reports, warehouse
from tests.servers.proxy import Proxy
from tests.waiting import PATIENCE

__all__ = ["warehouse"]
pytestmark = pytest.mark.usefixtures("warehouse")

STORE_URL = "AIRFLOW__DATA_QUALITY__STORE_URL"
NOTIFY = [{"channel": "slack", "conn_id": "robot"}]
GATES = 32

# Each process is forked from one that has done the slow imports.
processes = multiprocessing.get_context("forkserver")
SLOW_IMPORTS = """
    alembic.command alembic.config airflow.models.connection airflow.serialization.serialized_objects psycopg2
    airflow_dq_provider.integration.gates.task airflow_dq_provider.warehouses.engines.sqlite
    airflow.dag_processing.dagbag airflow.models.serialized_dag airflow_dq_provider.lineage.graph networkx requests
"""
processes.set_forkserver_preload([__name__, *SLOW_IMPORTS.split()])


@pytest.fixture
def robot(monkeypatch):
    with Slack() as robot:
        robot.limits = ()
        monkeypatch.setenv("AIRFLOW_CONN_ROBOT", json.dumps(robot.connection))
        yield robot


def gate_on(column, **options):
    rules = [{"check": "row_count"}, {"check": "null_count", "column": column}]
    return DataQualityOperator(task_id="gate", dag=new_dag(), rules=rules, **options)


def start(function, *arguments):
    process = processes.Process(target=with_environment, args=[dict(os.environ), function, *arguments], daemon=True)
    process.start()
    return process


def with_environment(environment, function, *arguments):
    os.environ.update(environment)
    function(*arguments)


@contextmanager
def down(path):
    kept = path.rename(path.with_suffix(".kept"))
    path.mkdir()
    yield
    path.rmdir()
    kept.rename(path)


@contextmanager
def locked(path):
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def read_only(path):
    # File modes do not bind root. SQLite only reads a file whose write version, byte 18, is above 2.
    content = path.read_bytes()
    path.write_bytes(content[:18] + b"\3" + content[19:])
    yield
    path.write_bytes(content)


@pytest.mark.parametrize("column", ["id", "region"])
@pytest.mark.parametrize("fault", [down, locked, read_only])
def test_a_store_that_cannot_be_written_alerts_fails_and_retries(tmp_path, monkeypatch, robot, fault, column):
    monkeypatch.setattr(gate_store, "Store", partial(Store, lock_seconds=0.05))
    assert stored_reports() == []
    gate = gate_on(column, notify=NOTIFY)
    context = context_of(gate)

    with fault(tmp_path / "store.db"), pytest.raises(AirflowException, match="not stored: the store at") as failure:
        run_task(gate, context)

    assert not isinstance(failure.value, AirflowFailException)
    assert len(context["ti"].pushed["return_value"]["results"]) == 2
    [text] = robot.texts
    assert ("cannot be used" if column == "id" else "1 of 3") in text
    assert (stored_reports(), state_of().is_clear()) == ([], False)

    with suppress(AirflowFailException):
        run_task(gate, try_number=2)
    assert (len(stored_reports()), state_of().is_clear()) == (1, column == "id")


def test_a_postgres_store_that_is_read_only_fails_the_gate(postgres_url, request, monkeypatch):
    url = empty_store_url("postgres", request)
    monkeypatch.setenv(STORE_URL, url)
    with closing(open_store()) as store, store.write() as connection:
        connection.exec_driver_sql(f"ALTER DATABASE {store.url.database} SET default_transaction_read_only = on")

    with pytest.raises(AirflowException, match=r"not stored: .*read-only"):
        run_task(gate_on("id"))
    assert (stored_reports(), state_of().is_clear()) == ([], False)


@contextmanager
def lost_in_the_middle_of_a_report(url):
    with Proxy(url + ("?ssl_disabled=true" if "mysql" in url else "?sslmode=disable")) as proxy:
        proxy.on("INSERT INTO dq_results", proxy.die)
        yield proxy.url


@contextmanager
def locked_on_its_server(url):
    lock = "SELECT * FROM dq_results FOR UPDATE" if "mysql" in url else "LOCK dq_results IN EXCLUSIVE MODE"
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as other:
        other.exec_driver_sql(lock)
        yield url


@pytest.mark.parametrize("fault", [lost_in_the_middle_of_a_report, locked_on_its_server])
@pytest.mark.parametrize("engine_name", engine_params("postgres", "mysql"))
def test_a_store_on_a_server_that_fails_keeps_no_half_report(engine_name, fault, request, monkeypatch):
    url = empty_store_url(engine_name, request)
    monkeypatch.setenv(STORE_URL, url)
    assert stored_reports() == []

    with fault(url) as faulty_url, monkeypatch.context() as patch, pytest.raises(AirflowException, match="not stored"):
        patch.setattr(gate_store, "Store", partial(Store, lock_seconds=1))
        patch.setenv(STORE_URL, faulty_url)
        run_task(gate_on("id"))
    assert (stored_reports(), state_of().standing()) == ([], "pending")

    run_task(gate_on("id"), try_number=2)
    assert ([len(report.results) for report in stored_reports()], state_of().is_clear()) == ([2], True)


def run_until_killed(step, column):
    """Die just before the store's statement or commit with this number."""
    steps = count()

    def take_step(*_):
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    for event in ("before_cursor_execute", "commit"):
        sa.event.listen(sa.Engine, event, take_step)
    with suppress(AirflowFailException):
        run_task(gate_on(column, notify=NOTIFY))


@pytest.mark.parametrize(("column", "is_new", "stride"), [("id", False, 1), ("region", False, 3), ("id", True, 12)])
def test_a_gate_killed_at_any_step_leaves_all_or_nothing_and_its_retry_doubles_nothing(
    tmp_path, monkeypatch, robot, column, is_new, stride
):
    # The retry does not wait for the turn to send that a killed process has taken.
    monkeypatch.setattr(delivery, "INTERVAL", timedelta(0))
    path, reports_left = tmp_path / "store.db", set()
    assert stored_reports() == []
    blank = b"" if is_new else path.read_bytes()
    for step in count(0, stride):
        path.write_bytes(blank)
        robot.texts.clear()
        process = start(run_until_killed, step, column)
        process.join()

        reports = stored_reports()
        reports_left.add(len(reports))
        assert [len(report.results) for report in reports] in ([], [2])
        assert state_of().is_clear() == (column == "id" and bool(reports))

        with suppress(AirflowFailException):
            run_task(gate_on(column, notify=NOTIFY), try_number=2)
        assert [report.attempt.try_number for report in stored_reports()] == [2]
        assert {report.id for report in reports} <= {report.id for report in stored_reports()}
        assert [state.verdict for state in state_of().gates] == ["passed" if column == "id" else "blocked"]
        with closing(open_store()) as store, store.read() as connection:
            rows = [connection.scalar(sa.select(sa.func.count()).select_from(kept)) for kept in (measurements, alerts)]
        assert rows == [2, int(column == "region")]
        if process.exitcode != -signal.SIGKILL:
            break
    assert (process.exitcode, reports_left, len(robot.texts)) == (0, {0, 1}, int(column == "region"))


def run_one_of_many(index, barrier):
    gate = NullCheckOperator.partial(task_id="gate", dag=new_dag()).expand(column=["id"] * (GATES - 1) + ["region"])
    # How long the last of them queues depends on the machine, and is not the question here.
    gate_store.Store = partial(Store, lock_seconds=PATIENCE)
    barrier.wait(PATIENCE)
    with suppress(AirflowFailException):
        run_task(gate, map_index=index)


@pytest.mark.parametrize("engine_name", engine_params("sqlite", "postgres"))
def test_many_gates_at_once_on_an_empty_store_keep_every_result_once(engine_name, request, monkeypatch):
    monkeypatch.setenv(STORE_URL, empty_store_url(engine_name, request))
    barrier = processes.Barrier(GATES)
    started = [start(run_one_of_many, index, barrier) for index in range(GATES)]
    for process in started:
        process.join()

    assert [process.exitcode for process in started] == [0] * GATES
    stored = [(report.attempt.gate.map_index, len(report.results)) for report in stored_reports()]
    assert sorted(stored) == [(index, 1) for index in range(GATES)]
    assert Counter(state.verdict for state in state_of().gates) == {"passed": GATES - 1, "blocked": 1}
