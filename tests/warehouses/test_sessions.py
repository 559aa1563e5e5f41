from datetime import UTC, datetime

import pytest

from airflow_dq_provider.model.errors import CheckError, WarehouseUnavailableError
from airflow_dq_provider.warehouses.catalog import Family
from airflow_dq_provider.warehouses.statements import require_reading
from tests.warehouses.opening import on, opened

# A flag, and a query whose answer it changes.
FLAGS = {
    "duckdb": ("SET GLOBAL default_order = 'desc'", "SELECT i FROM range(2) n(i) ORDER BY i"),
    "postgres": ("SET work_mem = '77MB' -- more", "SELECT current_setting('work_mem')"),
    "mysql": ("SET div_precision_increment = 1", "SELECT 1 / 3"),
    "spark": ("SET spark.sql.session.timeZone=Asia/Shanghai", "SELECT current_timezone()"),
    "hive": ("SET hive.compat=latest", "SELECT 1 / 3"),
    "trino": ("SET TIME ZONE 'Pacific/Chatham'", "SELECT current_timezone()"),
}


@on(*FLAGS)
def test_flags_reach_their_own_query_and_no_other(engine, warehouse):
    flag, query = FLAGS[engine.name]
    plain = warehouse.query(query)
    assert warehouse.query(query, flags=[flag]) != plain
    assert warehouse.query(query) == plain


@on("duckdb", "postgres", "mysql")
def test_flags_reach_a_write(engine, warehouse):
    (flag, query), table = FLAGS[engine.name], f"{engine.make_schema()}.flagged"
    warehouse.execute(f"CREATE TABLE {table} AS {query}", flags=[flag])
    assert warehouse.query(f"SELECT * FROM {table}") == warehouse.query(query, flags=[flag])


@on("sqlite", "duckdb", "postgres", "mysql", "trino")
def test_a_bad_flag_is_a_lasting_error(engine, warehouse):
    with pytest.raises(CheckError) as caught:
        warehouse.query("SELECT 1", flags=["SET no_such_setting = 1"])
    assert not isinstance(caught.value, WarehouseUnavailableError)
    assert warehouse.query("SELECT 1") == [(1,)]


@on("postgres", "mysql")
def test_a_flag_cannot_allow_writing(engine, warehouse):
    table = engine.table({"id": "int"}, [(1,)])
    with pytest.raises(CheckError, match=r"(?i)read.only"):
        warehouse.query(f"SELECT * FROM {table} FOR UPDATE", flags=["SET transaction_read_only = off"])


@on("postgres", "mysql", "spark")
def test_an_instant_arrives_aware_whatever_the_sessions_zone(engine, warehouse):
    type_name, flag = {
        "postgres": ("timestamptz", "SET TIME ZONE 'Asia/Shanghai'"),
        "mysql": ("timestamp(3)", "SET time_zone = '+08:00'"),
        "spark": ("timestamp", "SET spark.sql.session.timeZone=GMT+8"),
    }[engine.name]
    table = engine.table({"seen": type_name}, [("2026-01-02 03:04:05",)])
    assert warehouse.describe(table).column("seen").family is Family.TIMESTAMP_TZ
    query = f"SELECT MAX(seen), MAX(CASE WHEN seen IS NOT NULL THEN seen END) FROM {table}"
    assert warehouse.query(query, flags=[flag]) == [(datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC),) * 2]


@on("postgres", "mysql")
def test_a_refused_login_is_a_lasting_error_without_the_password(engine):
    # MySQL answers an unknown user with a login method picked at random, and this PostgreSQL takes any password.
    user = "dq" if engine.name == "mysql" else "nobody"
    url = engine.url.replace("://", f"://{user}:s3cret@").replace("@dq@", "@")
    with opened(url) as (_, warehouse), pytest.raises(CheckError, match=f"cannot connect.*['\"]{user}['\"]") as caught:
        warehouse.query("SELECT 1")
    assert not isinstance(caught.value, WarehouseUnavailableError)
    assert "s3cret" not in str(caught.value)


@on("postgres")
def test_a_password_that_the_server_echoes_is_hidden(engine):
    with opened(engine.url + "?password=s3cret") as (_, warehouse), pytest.raises(CheckError, match=r'"\*\*\*"'):
        warehouse.query("SELECT 's3cret'::int")


@on("postgres")
def test_rows_past_max_rows_are_not_waited_for(engine, warehouse):
    assert warehouse.query("SELECT generate_series(1, 10000000000)", max_rows=2) == [(1,), (2,)]
    assert warehouse.query("SELECT 1") == [(1,)]


@on("mysql")
@pytest.mark.parametrize(("mode", "is_encrypted"), [("REQUIRED", True), ("DISABLED", False)])
def test_mysqls_ssl_mode(engine, mode, is_encrypted):
    with opened(f"{engine.url}?ssl_mode={mode}") as (_, warehouse):
        assert bool(warehouse.query("SHOW STATUS LIKE 'Ssl_cipher'")[0][1]) == is_encrypted


@on("mysql")
def test_mysqls_certificate_is_verified_on_request(engine):
    with opened(f"{engine.url}?ssl_mode=VERIFY_CA") as (_, warehouse), pytest.raises(CheckError, match="certificate"):
        warehouse.query("SELECT 1")


@pytest.mark.parametrize(
    "sql",
    [
        "-- note\n(SELECT 1);",
        "WITH x AS (SELECT 'INSERT INTO t; ' AS `insert`) SELECT * FROM x",
        "SELECT max(a) update, `delete` FROM t",
        "SHOW PARTITIONS t",
    ],
)
def test_reading_statements_are_let_through(sql):
    assert require_reading(sql, "hive") is None


@pytest.mark.parametrize(
    "sql",
    ["", "FROM t INSERT OVERWRITE DIRECTORY 'x' SELECT 1", "SET a=b", "SELECT 'open", "SHOW TABLES; DROP TABLE t"],
)
def test_other_statements_are_not(sql):
    with pytest.raises(CheckError):
        require_reading(sql, "hive")
