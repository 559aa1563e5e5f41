import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from airflow_dq_provider.model.errors import WarehouseUnavailableError
from airflow_dq_provider.warehouses import base, call
from tests.engines import SERVER_ENGINES
from tests.servers.process import HOST, free_port
from tests.servers.proxy import Proxy
from tests.waiting import PATIENCE, wait_for
from tests.warehouses.opening import on, opened
from tests.warehouses.slow_queries import SlowQuery

CANCELLABLE = ("postgres", "mysql", "spark", "trino")


@pytest.fixture
def proxy(engine):
    # The proxy has to read its cue.
    in_clear = {"mysql": "?ssl_mode=DISABLED", "postgres": "?sslmode=disable"}
    with Proxy(engine.url + in_clear.get(engine.name, "")) as proxy:
        yield proxy


@pytest.fixture
def start():
    threads = ThreadPoolExecutor()
    yield threads.submit
    threads.shutdown(wait=False)


@pytest.fixture
def short_waits(monkeypatch):
    monkeypatch.setattr(call, "STOP_SECONDS", 0.1)
    monkeypatch.setattr(base, "_CLOSE_SECONDS", 0.1)


def failure(future):
    error = future.exception(PATIENCE)
    assert isinstance(error, WarehouseUnavailableError), error
    return str(error)


@on(*SERVER_ENGINES)
def test_a_server_that_dies_mid_query(engine, proxy, start):
    with opened(proxy.url) as (_, warehouse):
        proxy.on("the cue", proxy.die)
        assert len(failure(start(warehouse.query, "SELECT 'the cue'"))) <= 400
        assert proxy.url.partition("@")[2].partition("/")[0] in failure(start(warehouse.query, "SELECT 1"))


@on(*SERVER_ENGINES)
def test_a_server_that_hangs_mid_query(engine, proxy, start, short_waits):
    with opened(proxy.url) as (warehouses, warehouse):
        warehouse.query("SELECT 1")
        proxy.on("the cue", proxy.hang)
        with warehouses.time_limit(timedelta(seconds=0.2)):
            assert "limit of 0.2 s" in failure(start(warehouse.query, "SELECT 'the cue'"))


@on("postgres", "mysql", "hive")
def test_a_server_that_never_greets(engine, proxy, start, monkeypatch):
    monkeypatch.setattr(call, "CONNECT_SECONDS", 0.2)
    proxy.hang()
    with opened(proxy.url) as (_, warehouse):
        assert "cannot connect" in failure(start(warehouse.query, "SELECT 1"))


@on("postgres", "mysql", "spark")
def test_a_dropped_connection_leaves_nothing_running_and_is_replaced(engine, proxy, start):
    slow = SlowQuery(engine)
    with opened(proxy.url) as (_, warehouse):
        running = start(warehouse.query, slow.sql)
        slow.await_running(True)
        proxy.drop()
        assert "unavailable" in failure(running)
        slow.await_running(False)
        assert warehouse.query("SELECT 1") == [(1,)]


@on(*CANCELLABLE)
def test_cancel_ends_the_query_on_the_server(engine, start):
    slow = SlowQuery(engine)
    with opened(engine.url) as (warehouses, warehouse):
        running = start(warehouse.query, slow.sql)
        slow.await_running(True)
        warehouses.cancel()
        assert "cancelled" in failure(running)
        slow.await_running(False)
        assert "cancelled" in failure(start(warehouse.query, "SELECT 1"))


@on("sqlite", "duckdb", *CANCELLABLE)
def test_a_time_limit_ends_the_query_and_holds_only_for_its_block(engine, start):
    slow = SlowQuery(engine)
    with opened(engine.url) as (warehouses, warehouse):
        warehouse.query("SELECT 1")
        before = set(threading.enumerate())
        with warehouses.time_limit(timedelta(seconds=0.5)):
            assert "timed out" in failure(start(warehouse.query, slow.sql))
            assert "timed out" in failure(start(warehouse.query, "SELECT 1"))
        if engine.name in CANCELLABLE:
            slow.await_running(False)
        for thread in set(threading.enumerate()) - before:
            if thread.name == "dq-warehouse":
                thread.join(PATIENCE)
                assert not thread.is_alive()
        assert warehouse.query("SELECT 1") == [(1,)]


@on("postgres")
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_process_that_is_ended_leaves_nothing_running(engine, how):
    slow = SlowQuery(engine)
    script = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from airflow_dq_provider.warehouses import base, urls\n"
        "base.Warehouse(urls.source_from_url(sys.argv[1])).query(sys.argv[2])"
    )
    with subprocess.Popen([sys.executable, "-c", script, engine.url, slow.sql], stderr=subprocess.DEVNULL) as process:
        slow.await_running(True)
        process.send_signal(how)
    slow.await_running(False)


@on("postgres")
def test_a_query_that_an_administrator_ends_may_be_tried_again(engine, warehouse, start):
    slow = SlowQuery(engine)
    running = start(warehouse.query, slow.sql)
    slow.await_running(True)
    engine.run(
        f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE 'SELECT pg_sleep%{slow.mark}%'"
    )
    assert "administrator" in failure(running)


@on("spark")
def test_sparks_own_time_out_is_no_empty_result(engine, warehouse, start):
    flags = ["SET spark.sql.thriftServer.queryTimeout=1s"]
    assert "timedout" in failure(start(warehouse.query, SlowQuery(engine).sql, flags=flags))


@pytest.mark.parametrize("scheme", ["postgresql", "mysql", "hive", "trino"])
def test_a_closed_port_is_a_passing_fault_that_shows_no_password(scheme, start):
    with opened(f"{scheme}://dq:s3cret%2Fword@{HOST}:{free_port()}/db") as (_, warehouse):
        assert "s3cret" not in failure(start(warehouse.query, "SELECT 1")) + repr(warehouse.source)


@on("postgres")
def test_connections_are_made_side_by_side_and_reused(engine, proxy, start):
    with opened(proxy.url) as (_, warehouse):
        # Both wait for a lock, until both have been seen.
        meet = f"SELECT pg_advisory_xact_lock_shared({free_port()})"
        engine.run(meet.replace("xact_lock_shared", "lock"))
        both = [start(warehouse.query, meet) for _ in range(2)]
        wait_for(
            lambda: len(engine.rows(f"SELECT 1 FROM pg_stat_activity WHERE query = '{meet}'")) == 2, "both queries"
        )
        engine.run("SELECT pg_advisory_unlock_all()")
        assert [future.result(PATIENCE) for future in both] == [[("",)], [("",)]]
        for _ in range(5):
            warehouse.query("SELECT 1")
    assert proxy.connections == 2


@on("hive")
def test_a_thrift_server_that_falls_silent_is_given_up_without_a_time_limit(engine, proxy, start, monkeypatch):
    monkeypatch.setattr("airflow_dq_provider.warehouses.engines.thrift_server.SILENCE_SECONDS", 0.3)
    proxy.on("the cue", proxy.hang)
    with opened(proxy.url) as (_, warehouse):
        assert "timeout" in failure(start(warehouse.query, "SELECT 'the cue'")).replace("timed out", "timeout")
