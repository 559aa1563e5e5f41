import sqlite3
from contextlib import closing
from datetime import datetime

import pytest

from airflow_dq_provider import run_checks
from tests.engines import make_engine


def engine_fixture(name):
    """One engine for a whole module. A test that names a server's has to carry the mark `engine`."""
    return pytest.fixture(lambda request: make_engine(name, request), scope="module", name=name)


sqlite, duckdb, postgres, mysql = map(engine_fixture, ("sqlite", "duckdb", "postgres", "mysql"))


@pytest.fixture(scope="module")
def module_store(tmp_path_factory):
    """For module-wide fixtures, which are made before any test has its own store."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AIRFLOW__DATA_QUALITY__STORE_URL", f"sqlite:///{tmp_path_factory.mktemp('store') / 'store.db'}")
        yield


class Daily:
    """A SQLite table `t(dt, region, amount)`, for logic that is the same on every engine."""

    def __init__(self, path):
        self.path, self.url = path, f"sqlite:///{path}"
        self.run("CREATE TABLE t (dt TEXT, region TEXT, amount INTEGER)")

    def run(self, sql, rows=None):
        with closing(sqlite3.connect(self.path)) as connection, connection:
            return (connection.execute(sql) if rows is None else connection.executemany(sql, rows)).fetchall()

    def load(self, dt, count, region="cn", amount=1):
        self.run("DELETE FROM t WHERE dt = ? AND region = ?", [(dt, region)])
        self.run("INSERT INTO t VALUES (?, ?, ?)", [(dt, region, amount)] * count)

    def report(self, at, *rules, trial=False, **monitor):
        monitor = {"table": "t", "partition": "dt=$[yyyymmdd]", "timezone": "UTC", "rules": list(rules)} | monitor
        monitor = {key: value for key, value in monitor.items() if value is not None}
        return run_checks(monitor, url=self.url, at=datetime.fromisoformat(at), trial=trial)

    def check(self, at, rule, **monitor):
        return self.report(at, rule, **monitor).results[0]


@pytest.fixture
def daily(tmp_path):
    return Daily(tmp_path / "warehouse.db")


@pytest.fixture
def queries(monkeypatch):
    """Every query that reaches a warehouse."""
    from airflow_dq_provider.warehouses.base import Warehouse

    seen, query = [], Warehouse.query
    monkeypatch.setattr(
        Warehouse, "query", lambda self, sql, **options: seen.append(sql) or query(self, sql, **options)
    )
    return seen
