import subprocess
import sys
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.warehouses import ENGINES
from airflow_dq_provider.warehouses.pool import Warehouses
from airflow_dq_provider.warehouses.sql import SQL
from airflow_dq_provider.warehouses.urls import source_from_url

DRIVER_MODULES = {"duckdb": "duckdb", "hive": "pyhive", "mysql": "pymysql", "postgres": "psycopg", "trino": "trino"}


@pytest.mark.parametrize(
    ("url", "name", "dialect", "database"),
    [
        ("postgres+psycopg2://u:p@DB:5432/shop?password=p", "postgresql://db:5432/shop", "postgres", "public"),
        ("postgresql://db/shop?options=-csearch_path%3Dods,public", "postgresql://db/shop", "postgres", "ods"),
        ("postgresql:///shop?host=/run/pg", "postgresql:///shop?host=/run/pg", "postgres", "public"),
        ("mysql://u:p@ss@db/shop", "mysql://db/shop", "mysql", "shop"),
        ("starrocks://db:9030/shop/", "starrocks://db:9030/shop", "starrocks", "shop"),
        ("hive://u@db:10000", "hive://db:10000", "hive", "default"),
        ("spark://db/ods", "spark://db/ods", "spark", "ods"),
        ("trino://u@db/lake/ods", "trino://db/lake/ods", "trino", "ods"),
        ("sqlite:////data/my%20shop.db", "sqlite:////data/my shop.db", "sqlite", "main"),
    ],
)
def test_identity(url, name, dialect, database):
    source = source_from_url(url)
    assert source.dialect == dialect
    assert source.identify("Orders") == source.identify(f"{database}.orders") == Table(name, database, "orders")


def test_a_file_has_one_identity_however_its_path_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    relative = source_from_url("duckdb:///shop.duckdb")
    assert relative.identify("shop.main.orders") == source_from_url(f"duckdb:///{tmp_path}/shop.duckdb").identify(
        "orders"
    )


@given(st.text(st.characters(codec="utf-8"), min_size=1))
def test_an_encoded_password_is_kept_apart_from_the_identity(password):
    source = source_from_url(f"mysql://dq:{quote(password, safe='')}@db/shop")
    assert (source.name, source.secrets) == ("mysql://db/shop", (password,))


@pytest.mark.parametrize(
    "url",
    [
        *("", "dq:s3cret@db", "oracle://dq:s3cret@db", "mysql://dq:s3cret@db:port", "mysql://dq:s3cret@/shop"),
        *(f"mysql://dq:12{sign}s3cret@db/shop" for sign in "/?#["),
        *("sqlite://", "sqlite:///:memory:", "duckdb://shop.db"),
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(UsageError) as caught:
        source_from_url(url)
    assert "s3cret" not in str(caught.value)


def test_every_dialect_has_an_engine():
    assert {name: engine.name for name, engine in ENGINES.items()} == {name: name for name in SQL}


def test_a_missing_driver_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pymysql", None)
    for name in ("mysql", "starrocks"):
        monkeypatch.delitem(sys.modules, f"airflow_dq_provider.warehouses.engines.{name}", raising=False)
    with pytest.raises(UsageError, match=r"pip install 'airflow-dq-provider\[mysql\]'"):
        Warehouses(source_from_url).open("starrocks://db/shop")


def test_a_source_imports_no_driver_and_an_engine_only_its_own():
    script = f"""
import sys
from airflow_dq_provider.warehouses import ENGINES, urls
def show(): print(*sorted(set(sys.modules) & {{"airflow", "sqlglot", *{list(DRIVER_MODULES.values())}}}))
urls.source_from_url("mysql://db/shop"); show()
ENGINES["mysql"]; show()"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\npymysql sqlglot\n"


def test_which_warehouse_is_a_monitors_own():
    warehouses = Warehouses(source_from_url)
    assert warehouses.own("hive://db") is warehouses.open("hive://db")
    assert warehouses.own("hive://db", "spark").dialect == "spark"
    with pytest.raises(UsageError, match="set conn_id"):
        warehouses.own(None)
    with pytest.raises(UsageError, match="the dialect is postgres"):
        warehouses.own("hive://db", "postgres")
    replaced = Warehouses(source_from_url, replacement=source_from_url("sqlite:///copy.db"))
    assert replaced.own("hive://db", "spark").dialect == "sqlite"
    assert replaced.open("spark://db").dialect == "spark"
