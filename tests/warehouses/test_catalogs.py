import pytest

from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.partition import Level, Partition
from airflow_dq_provider.warehouses import ENGINES
from airflow_dq_provider.warehouses.catalog import Column, Family
from airflow_dq_provider.warehouses.partitions import covers
from tests.warehouses.opening import on, opened


@on("sqlite", "duckdb", "postgres", "mysql")
def test_odd_names(engine, warehouse):
    name, column = engine.quote("Ordérs 数据.it's 100%"), 'the "Id`'
    table = engine.table({column: "int"}, [(1,)], name=name)
    info = warehouse.describe(table.lower())
    assert (info.parts[-1], info.column(column.upper()).name) == (name[1:-1], column)
    assert warehouse.size(info, Partition()) >= 0


@on("postgres")
def test_names_that_differ_only_in_case(engine, warehouse):
    for name in ('"Twin"', "twin", '"Pair"', '"PAIR"'):
        engine.table({"Id": "int", "ID": "text"}, name=name)
    assert warehouse.describe(f"{engine.schema}.Twin").parts[-1] == "twin"
    info = warehouse.describe(f'{engine.schema}."Twin"')
    assert (info.parts[-1], info.column("ID").family) == ("Twin", Family.TEXT)
    with pytest.raises(CheckError, match="could be Id or ID"):
        info.column("id")
    with pytest.raises(CheckError, match="could be"):
        warehouse.describe(f"{engine.schema}.pair")


@on("postgres")
def test_a_bare_name_follows_the_search_path(engine):
    engine.run(f"CREATE DOMAIN {engine.make_schema()}.amount AS numeric(8, 2)")
    engine.table({"paid": f"{engine.schema}.amount", "tags": "integer[]"}, name="bare")
    with opened(f"{engine.url}?options=-csearch_path%3D{engine.schema}") as (_, warehouse):
        info = warehouse.describe("bare")
        assert info.parts == (engine.schema, "bare") == warehouse.describe(f"dq.{engine.schema}.bare").parts
        assert [column.family for column in info.columns] == [Family.DECIMAL, Family.OTHER]
        assert warehouse.source.identify("bare").database == engine.schema


@on("postgres", "mysql")
def test_the_size_of_a_partition_that_is_stored_apart(engine, warehouse):
    table = f"{engine.make_schema()}.daily"
    if engine.name == "postgres":
        engine.run(f"""CREATE TABLE {table} (dt date) PARTITION BY RANGE (dt);
            CREATE TABLE {table}1 PARTITION OF {table} FOR VALUES FROM ('2026-01-01') TO ('2026-01-02');
            CREATE TABLE {table}2 PARTITION OF {table} FOR VALUES FROM ('2026-01-02') TO ('2026-01-03')""")
    else:
        engine.run(f"""CREATE TABLE {table} (dt date) PARTITION BY LIST COLUMNS (dt)
            (PARTITION p1 VALUES IN ('2026-01-01'), PARTITION p2 VALUES IN ('2026-01-02'))""")
    engine.run(f"INSERT INTO {table} VALUES ('2026-01-01'), ('2026-01-02')")
    info = warehouse.describe(table)
    one, both, whole = (
        warehouse.size(info, Partition.parse(it)) for it in ("dt=20260102", "dt=20260101..20260105", "")
    )
    assert 0 < 2 * one == both == whole
    with pytest.raises(CheckError, match="no partition dt=20260109"):
        warehouse.size(info, Partition.parse("dt=20260109"))


@pytest.mark.parametrize(
    ("level", "family", "value", "expected"),
    [
        (Level("hh", "0", "23"), Family.TEXT, "3", True),
        (Level("hh", "03"), Family.TEXT, "3", False),
        (Level("hh", "03"), Family.INTEGER, "3", True),
        (Level("hh", "1", "5"), Family.INTEGER, "__HIVE_DEFAULT_PARTITION__", False),
        (Level("dt", "20260102"), Family.DATE, "2026-01-02", True),
        (Level("dt", "20260102"), Family.TEXT, "2026-01-02", False),
        (Level("dt", "*"), Family.DATE, "2026-01-02", True),
    ],
)
def test_a_listed_value_is_compared_by_its_columns_type(level, family, value, expected):
    assert covers(level, Column(level.column, "", family), value) is expected


@pytest.mark.parametrize(
    ("dialect", "type_name", "family"),
    [
        ("mysql", "bigint(20) unsigned", Family.INTEGER),
        ("mysql", "enum('int','date')", Family.TEXT),
        ("mysql", "datetime(6)", Family.TIMESTAMP),
        ("starrocks", "tinyint(1)", Family.BOOLEAN),
        ("starrocks", "decimal128(38, 4)", Family.DECIMAL),
        ("trino", "timestamp(3) with time zone", Family.TIMESTAMP_TZ),
        ("trino", "array(integer)", Family.OTHER),
        ("spark", "timestamp_ntz", Family.TIMESTAMP),
        ("spark", "struct<a:decimal(10,2)>", Family.OTHER),
        ("hive", "timestamp", Family.TIMESTAMP),
        ("duckdb", "DECIMAL(10,2)[]", Family.OTHER),
        ("postgres", "interval", Family.OTHER),
    ],
)
def test_families(dialect, type_name, family):
    assert ENGINES[dialect].column("c", type_name).family is family
