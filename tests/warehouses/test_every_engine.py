from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from airflow_dq_provider.model.errors import CheckError, WarehouseUnavailableError
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.warehouses.catalog import Family
from airflow_dq_provider.warehouses.sql import SQL, nodes
from tests.warehouses.opening import opened

COLUMNS = {
    "id": "bigint",
    "price": "decimal(10,2)",
    "ratio": "double",
    "note": "text",
    "day": "date",
    "seen": "timestamp",
    "dt": "text",
}
NOTE = "100% :name %s ? ${x} it's 数据"
ROWS = [
    (1, Decimal("1.50"), 0.5, NOTE, date(2026, 1, 2), datetime(2026, 1, 2, 3, 4, 5), "20260102"),
    (2, None, None, None, None, None, "20260102"),
    (3, None, None, "", None, None, "a/b:c"),
]


@pytest.fixture(scope="module")
def orders(engine):
    return engine.table(COLUMNS, ROWS, partition_by=["dt"], name="orders")


@pytest.fixture(scope="module")
def warehouse(engine, orders):
    if engine.name != "trino":
        engine.run(f"CREATE VIEW {orders}_view AS SELECT id, note FROM {orders}")
    with opened(engine.url) as (_, warehouse):
        yield warehouse


def rendered(warehouse, name):
    return SQL[warehouse.dialect].render(nodes.table(warehouse.describe(name).parts))


def test_the_dialect_is_the_servers(engine, warehouse):
    assert warehouse.dialect == engine.name


def test_a_table_is_described_in_any_letter_case(engine, warehouse, orders):
    info = warehouse.describe(orders.upper())
    instant = Family.TIMESTAMP_TZ if engine.name == "spark" else Family.TIMESTAMP
    families = [Family.INTEGER, Family.DECIMAL, Family.FLOAT, Family.TEXT, Family.DATE, instant, Family.TEXT]
    assert [(column.name, column.family) for column in info.columns] == list(zip(COLUMNS, families, strict=True))
    assert info.parts[-1] == "orders"
    assert info.partition_columns == (("dt",) if engine.name in {"hive", "spark", "trino"} else ())
    assert info.column("PRICE").type.replace("numeric", "decimal") == "decimal(10,2)"
    with pytest.raises(CheckError, match="did you mean 'price'"):
        info.column("prise")


def test_a_missing_table_names_the_nearest(warehouse, orders):
    with pytest.raises(CheckError, match=r"ordrs does not exist.*did you mean 'orders'"):
        warehouse.describe(orders.replace("orders", "ordrs"))


@pytest.mark.parametrize("name", ["no_such_schema.orders", "o'; DROP TABLE x --\\", "a.b.c.d.e", ""])
def test_an_odd_name_is_only_a_name(warehouse, name):
    with pytest.raises(CheckError, match=r"does not exist|is not the name") as caught:
        warehouse.describe(name)
    assert not isinstance(caught.value, WarehouseUnavailableError)


def test_a_view_has_columns_but_no_size(engine, warehouse, orders):
    if engine.name == "trino":
        engine.run(f"CREATE VIEW {orders}_view AS SELECT id, note FROM {orders}")
    info = warehouse.describe(f"{orders}_view")
    assert [column.name for column in info.columns] == ["id", "note"]
    with pytest.raises(CheckError):
        warehouse.size(info, Partition())


def test_values_arrive_typed_and_sql_is_left_alone(engine, warehouse, orders):
    note = engine.literal(NOTE, "varchar" if engine.name == "trino" else "string")
    [row] = warehouse.query(f"SELECT * FROM {rendered(warehouse, orders)} WHERE note = {note}")
    expected = list(ROWS[0])
    if engine.name == "sqlite":
        expected[4:6] = "2026-01-02", "2026-01-02 03:04:05"
    if engine.name == "spark":
        expected[5] = expected[5].replace(tzinfo=UTC)
    assert row == tuple(expected)


def test_fetching_stops_at_max_rows(warehouse, orders):
    assert len(warehouse.query(f"SELECT id FROM {orders}", max_rows=2)) == 2
    assert sorted(warehouse.query(f"SELECT id FROM {orders}")) == [(1,), (2,), (3,)]


def test_a_bad_query_has_a_short_cause_and_spoils_nothing(warehouse, orders):
    with pytest.raises(CheckError, match="no_such") as caught:
        warehouse.query(f"SELECT no_such FROM {orders}")
    assert not isinstance(caught.value, WarehouseUnavailableError)
    assert len(str(caught.value)) < 300
    assert "org.apache" not in str(caught.value)
    assert warehouse.query("SELECT 1") == [(1,)]


@pytest.mark.parametrize(
    "write",
    [
        "INSERT INTO {0} SELECT * FROM {0}",
        "/* SELECT */ DROP TABLE {0}",
        "CREATE TABLE {0}_copy AS SELECT 1 AS one",
        "WITH x AS (SELECT * FROM {0}) INSERT INTO {0} SELECT * FROM x",
        "WITH x AS (DELETE FROM {0} RETURNING id) SELECT * FROM x",
        "SELECT 1; COMMIT; DELETE FROM {0}",
    ],
)
def test_a_query_cannot_write(warehouse, orders, write):
    with pytest.raises(CheckError):
        warehouse.query(write.format(orders))


def test_the_refused_writes_left_no_trace(warehouse, orders):
    assert len(warehouse.query(f"SELECT id FROM {orders}")) == 3
    with pytest.raises(CheckError, match="does not exist"):
        warehouse.describe(f"{orders}_copy")


def test_execute_writes(warehouse, orders):
    warehouse.execute(f"CREATE TABLE {orders}_made (one int)")
    assert warehouse.describe(f"{orders}_made").column("one").family is Family.INTEGER


def test_partitions_and_sizes(engine, warehouse, orders):
    info = warehouse.describe(orders)
    whole = warehouse.size(info, Partition())
    assert whole > 0
    if not info.partition_columns:
        assert warehouse.partitions(info) is None
        with pytest.raises(CheckError, match="cannot measure"):
            warehouse.size(info, Partition.parse("dt=20260102"))
        return
    listed = warehouse.partitions(info)
    assert sorted(map(str, listed)) == ["dt=20260102", "dt=a/b:c"]
    sizes = [warehouse.size(info, partition) for partition in listed]
    assert min(sizes) > 0
    assert sum(sizes) == whole
    with pytest.raises(CheckError, match="no partition dt=20260103"):
        warehouse.size(info, Partition.parse("dt=20260103"))
