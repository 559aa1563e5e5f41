"""Reports, migrations and pruning, on SQLite, PostgreSQL and MySQL."""

import json
import pkgutil
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from importlib import import_module

import pytest
import sqlalchemy as sa
from alembic import command, config
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from airflow_dq_provider import store as store_package
from airflow_dq_provider.cli import main
from airflow_dq_provider.model.assignment import Assignment, Roster
from airflow_dq_provider.model.errors import StoreError
from airflow_dq_provider.model.measurement import Cycle, Measurement
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.report import Attempt, Gate, Report
from airflow_dq_provider.model.result import Result, Status, Strength
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store import pruning
from airflow_dq_provider.store.columns import metadata
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.gate_states import load_releases, load_state
from airflow_dq_provider.store.gates import begin_gate, complete_gate
from airflow_dq_provider.store.history import load_series, save_measurements
from airflow_dq_provider.store.releases import release_partition
from airflow_dq_provider.store.reports import load_reports, save_report
from airflow_dq_provider.store.schema import MIGRATIONS, VERSION_TABLE
from tests.engines import engine_params
from tests.gates import empty_store_url

NOW = datetime.now(UTC)
TABLE = Table("仓库", "dwd", "订单")
GATE = Gate("etl", "check")


@pytest.fixture(params=engine_params("sqlite", "postgres", "mysql"))
def url(request, monkeypatch, store_url):
    url = empty_store_url(request.param, request)
    monkeypatch.setenv("AIRFLOW__DATA_QUALITY__STORE_URL", url)
    return url


@pytest.fixture
def store(url):
    with closing(Store(url)) as store:
        yield store


def report_of(days_ago, *, blocks=False):
    time, partition = NOW - timedelta(days_ago), Partition.parse(f"ago={days_ago}")
    result = Result(
        table=str(TABLE),
        partition=str(partition),
        rule="金额 🙂",
        check="sum",
        strength=Strength.STRONG,
        status=Status.RED if blocks else Status.PASS,
        blocks=blocks,
        message="x",
        value=2**80 + 1,
        baseline="0.10000000000000000000001",
        sql=("SELECT " + "1" * 70_000,),
    )
    times = {"scheduled_at": time, "checked_at": time}
    return Report(table=TABLE, partition=partition, cycle=partition.key, results=(result,), **times)


def save(connection, report):
    cycle = Cycle(report.cycle, report.partition, report.scheduled_at.replace(tzinfo=None))
    save_report(connection, report)
    save_measurements(connection, TABLE, [Measurement("series", cycle, {"value": "1/3"})], report.id)


def history(connection):
    found, blocked = load_series(connection, "series", before=datetime.max, since=datetime(2000, 1, 1), at_least=0)
    return [int(measurement.cycle.partition.levels[0].value) for measurement in found], blocked


def test_the_migrations_make_the_tables_that_the_code_uses(store):
    for module in pkgutil.iter_modules(store_package.__path__):
        import_module(f"{store_package.__name__}.{module.name}")
    with store.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE, "compare_type": False})
        assert compare_metadata(context, metadata) == []


def test_a_store_of_the_first_schema_opens_whole(store):
    report, engine = report_of(1, blocks=True), sa.create_engine(store.url)
    with engine.begin() as connection:
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(settings, "0001")
        save(connection, report)
    engine.dispose()
    with store.read() as connection:
        assert load_reports(connection, limit=10) == [report]
        assert history(connection) == ([1], {"ago=1"})
        assert not load_state(connection, TABLE, report.partition).is_clear(None)


def test_a_store_from_a_newer_release_is_refused(store, url):
    with store.write() as connection:
        connection.execute(sa.text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))
    with closing(Store(url)) as reopened, pytest.raises(StoreError, match="newer release"), reopened.read():
        pass


def test_pruning_keeps_baselines_open_blocks_and_the_audit_trail(store, capsys, monkeypatch):
    monkeypatch.setattr(pruning, "FEWEST_CYCLES_KEPT", 5)
    with store.write() as connection:
        for days_ago in (1, 100, 200, 900, 1000, 1100):
            save(connection, report_of(days_ago, blocks=days_ago in {200, 1100}))
        for days_ago in (950, 2000):
            report = replace(report_of(days_ago, blocks=True), attempt=Attempt(GATE, "run", 1))
            place = {"table": TABLE, "partition": report.partition, "cycle": report.cycle}
            work = Assignment(**place, scheduled_at=report.scheduled_at, dag_id="etl", run_id="run", run_after=NOW)
            ticket = begin_gate(connection, work, GATE, Roster(gates=frozenset({GATE})))
            save_report(connection, report)
            complete_gate(connection, report, ticket, publishes=False)
        release_partition(connection, TABLE, Partition.parse("ago=950"), by="on call", reason="a holiday")

    for options in (["--dry-run"], []):
        assert main(["prune", "--json", *options]) == 0
        assert json.loads(capsys.readouterr().out)["deleted"] == {"reports": 4, "measurements": 1, "gate_states": 0}
    with store.read() as connection:
        assert [report.cycle for report in load_reports(connection, limit=10)] == [
            f"ago={n}" for n in (1, 200, 950, 2000)
        ]
        assert history(connection) == ([1, 100, 200, 900, 1000], {"ago=200"})
        assert load_state(connection, TABLE, Partition.parse("ago=2000")).holding
        assert [release.reason for release in load_releases(connection, limit=5)] == ["a holiday"]
        assert connection.scalar(sa.text("SELECT COUNT(*) FROM dq_results")) == 4
