import json
import sys
from urllib.parse import urlsplit

import pytest

from airflow_dq_provider.integration.connections import source_for
from airflow_dq_provider.model.errors import CheckError, UsageError
from airflow_dq_provider.warehouses.pool import Warehouses
from tests.engines import FILE_ENGINES
from tests.warehouses.opening import on


@pytest.fixture
def define(monkeypatch):
    def define(conn_id, conn_type, **fields):
        monkeypatch.setenv(f"AIRFLOW_CONN_{conn_id.upper()}", json.dumps({"conn_type": conn_type, **fields}))
        return conn_id

    return define


def fields_of(engine):
    url = urlsplit(engine.url)
    if engine.name in FILE_ENGINES:
        return {"host": url.path[1:]}
    catalog, _, schema = url.path[1:].rpartition("/")
    extra = {"dq_warehouse": "shop", "cursor": "dictcursor", "catalog": catalog}
    return {"host": url.hostname, "port": url.port, "login": url.username, "schema": schema, "extra": extra}


def test_every_engine_is_reached_through_a_connection(engine, define):
    conn_type = "hiveserver2" if engine.name in {"hive", "spark"} else engine.name
    with Warehouses(source_for) as warehouses:
        warehouse = warehouses.open(define("w", conn_type, **fields_of(engine)))
        assert (warehouse.query("SELECT 1"), warehouse.dialect) == ([(1,)], engine.name)


@on(*FILE_ENGINES)
@pytest.mark.parametrize("form", ["{0}:///{1}", "{0}://{1}", "{0}://{2}"])
def test_a_file_named_by_a_uri(engine, monkeypatch, form):
    path = urlsplit(engine.url).path[1:]
    monkeypatch.setenv("AIRFLOW_CONN_W", form.format(engine.name, path, path.replace("/", "%2F")))
    with Warehouses(source_for) as warehouses:
        assert warehouses.open("w").query("SELECT 1") == [(1,)]


@on("spark")
def test_the_hive_hook_decides_how_to_log_in(engine, define):
    """The server takes any password, but only by the mechanisms that send one."""
    fields = fields_of(engine) | {"password": "s3cret"}
    with Warehouses(source_for) as warehouses:
        ldap = warehouses.open(define("ldap", "hiveserver2", **fields | {"extra": {"auth_mechanism": "LDAP"}}))
        assert ldap.query("SELECT current_user()") == [("dq",)]
        with pytest.raises(CheckError, match="a password goes with auth_mechanism LDAP"):
            warehouses.open(define("none", "hiveserver2", **fields)).query("SELECT 1")


def test_kerberos_is_asked_for_as_the_hive_hook_would(define, monkeypatch):
    asked = {}

    def no_ticket(**options):
        asked.update(options)
        raise ValueError("no ticket")

    monkeypatch.setenv("AIRFLOW__CORE__SECURITY", "kerberos")
    monkeypatch.setattr("pyhive.hive.connect", no_ticket)
    define("w", "hiveserver2", host="127.0.0.1", extra={"kerberos_service_name": "spark"})
    with pytest.raises(CheckError, match="cannot connect to w: no ticket"):
        Warehouses(source_for).open("w").query("SELECT 1")
    assert (asked["auth"], asked["kerberos_service_name"]) == ("KERBEROS", "spark")


def test_the_default_hive_connections_are_one_warehouse(define):
    types = {"hive_cli_default": "hive_cli", "hiveserver2_default": "hiveserver2", "spark_sql_default": "spark_sql"}
    tables = {source_for(define(*pair)).identify("orders") for pair in types.items()}
    assert tables == {source_for("hiveserver2_default").identify("DEFAULT.Orders")}
    assert source_for(define("other", "hiveserver2")).identify("orders") not in tables
    with pytest.raises(CheckError, match="need one of type hiveserver2"):
        Warehouses(source_for).open("hive_cli_default").describe("orders")


def test_a_warehouse_is_named_in_the_extra_or_the_description(define):
    writer = source_for(define("writer", "postgres", schema="shop", description="Nightly loads. dq_warehouse=lake"))
    reader = source_for(define("reader", "postgres", schema="shop", extra={"dq_warehouse": "lake"}))
    assert writer.identify("orders") == reader.identify("public.orders") == reader.identify("shop.public.orders")
    assert writer.name == "lake"


def test_a_declared_dialect_is_believed(define):
    define("w", "mysql", extra={"dq_dialect": "StarRocks"})
    assert Warehouses(source_for).open("w").dialect == "starrocks"


@pytest.mark.parametrize(
    ("conn_type", "extra", "message"),
    [
        ("http", {}, "type 'http', which is not supported"),
        ("mysql", {"dq_dialect": "starroks"}, "did you mean 'starrocks'"),
        ("mysql", {"dq_dialect": "trino"}, "cannot be trino"),
    ],
)
def test_a_connection_that_cannot_be_used(define, conn_type, extra, message):
    with pytest.raises(UsageError, match=message):
        source_for(define("w", conn_type, extra=extra))


def test_a_missing_connection():
    with pytest.raises(UsageError, match="no connection 'nowhere'"):
        source_for("nowhere")


def test_a_missing_provider_gives_the_install_command(define, monkeypatch):
    monkeypatch.setitem(sys.modules, "airflow.providers.trino.hooks.trino", None)
    with pytest.raises(CheckError, match=r"pip install 'airflow-dq-provider\[trino\]'"):
        Warehouses(source_for).open(define("w", "trino")).query("SELECT 1")
