import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from airflow_dq_provider.model.errors import CheckError, WarehouseUnavailableError
from airflow_dq_provider.warehouses.catalog import Family
from airflow_dq_provider.warehouses.engines import files
from tests.engines import FILE_ENGINES
from tests.warehouses.opening import on, opened


@pytest.mark.parametrize("scheme", FILE_ENGINES)
def test_a_missing_file_is_an_error_and_stays_missing(scheme, tmp_path):
    with opened(f"{scheme}:///{tmp_path}/missing.db") as (_, warehouse):
        for use in (warehouse.query, warehouse.execute):
            with pytest.raises(CheckError, match=r"missing\.db does not exist") as caught:
                use("SELECT 1")
            assert not isinstance(caught.value, WarehouseUnavailableError)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("scheme", FILE_ENGINES)
def test_a_file_that_is_no_database(scheme, tmp_path):
    (tmp_path / "notes.db").write_text("not a database\n" * 1000)
    with opened(f"{scheme}:///{tmp_path}/notes.db") as (_, warehouse), pytest.raises(CheckError, match="not a"):
        warehouse.describe("orders")


@on(*FILE_ENGINES)
@pytest.mark.parametrize("write", ["ATTACH '{}' AS other", "VACUUM INTO '{}'", "COPY (SELECT 1) TO '{}'"])
def test_a_query_writes_no_other_file(engine, warehouse, tmp_path, write):
    with pytest.raises(CheckError):
        warehouse.query(write.format(tmp_path / "other.db"))
    assert not list(tmp_path.iterdir())


@on("duckdb")
def test_duckdbs_lock_is_a_passing_fault(engine, warehouse, monkeypatch):
    monkeypatch.setattr(files, "LOCK_SECONDS", 0.05)
    hold = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    command = [sys.executable, "-c", hold, engine.url.removeprefix("duckdb:///")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        with pytest.raises(WarehouseUnavailableError, match="lock"):
            warehouse.query("SELECT 1")
    assert warehouse.query("SELECT 1") == [(1,)]


@on("duckdb")
def test_duckdb_is_read_only_and_downloads_nothing(engine, warehouse):
    settings = "SELECT current_setting('access_mode'), current_setting('autoinstall_known_extensions')"
    assert warehouse.query(settings) == [("read_only", False)]


@on("duckdb")
def test_duckdb_writes_between_reads(engine, warehouse):
    warehouse.query("SELECT 1")
    warehouse.query("SELECT 1", flags=["SET threads = 1"])
    warehouse.execute("CREATE TABLE kept AS SELECT TIMESTAMPTZ '2026-01-02 08:00:00+08' AS seen")
    assert warehouse.query("SELECT * FROM kept") == [(datetime(2026, 1, 2, tzinfo=UTC),)]
    assert warehouse.describe("kept").column("seen").family is Family.TIMESTAMP_TZ


@on("duckdb")
def test_a_duckdb_schema_named_like_its_file(engine, warehouse):
    name = Path(engine.url).stem
    engine.run(f"CREATE SCHEMA {name}; CREATE TABLE {name}.{name}.twin (one int)")
    assert warehouse.describe(f"{name}.twin").parts == (name, name, "twin")


@on("sqlite")
def test_sqlite_has_regexp_and_reads_any_type_name(engine, warehouse):
    engine.run("CREATE TABLE loose (a UNSIGNED BIG INT, b NVARCHAR(9), c, d DATETIME, e BOOL, f AS (a + 1))")
    families = [Family.INTEGER, Family.TEXT, Family.OTHER, Family.TIMESTAMP, Family.BOOLEAN, Family.OTHER]
    assert [column.family for column in warehouse.describe("loose").columns] == families
    assert warehouse.query(r"SELECT 'a1' REGEXP '\d', regexp('\d', 'a'), regexp('a', NULL)") == [(1, 0, None)]
