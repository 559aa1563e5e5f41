"""What each engine's catalog yields, on a store that has never seen it."""

import shutil
from urllib.parse import urlsplit

import pytest

from airflow_dq_provider.model.health import FEATURES
from airflow_dq_provider.warehouses.base import Warehouse
from tests.engines import engine_params

COLUMNS = "id bigint COMMENT '主键', phone {0} COMMENT 'who', note {0}"
SETUP = {
    "duckdb": [
        "CREATE TABLE dwd_orders (id bigint, phone text, note text, dt text)",
        "COMMENT ON TABLE dwd_orders IS 'orders'",
        "COMMENT ON COLUMN dwd_orders.id IS '主键'; COMMENT ON COLUMN dwd_orders.phone IS 'who'",
    ],
    "postgres": [
        "CREATE TABLE $.dwd_orders (id bigint, phone text, note text, dt text) PARTITION BY LIST (dt)",
        "CREATE TABLE $.child PARTITION OF $.dwd_orders FOR VALUES IN ('20260101')",
        "COMMENT ON TABLE $.dwd_orders IS 'orders'",
        "COMMENT ON COLUMN $.dwd_orders.id IS '主键'; COMMENT ON COLUMN $.dwd_orders.phone IS 'who'",
    ],
    "mysql": [
        f"CREATE TABLE $.dwd_orders ({COLUMNS.format('text')}, dt varchar(8)) COMMENT 'orders' "
        "PARTITION BY LIST COLUMNS (dt) (PARTITION p VALUES IN ('20260101'))"
    ],
    "trino": [
        f"CREATE TABLE $.dwd_orders ({COLUMNS.format('varchar')}, dt varchar) COMMENT 'orders' "
        "WITH (partitioned_by = ARRAY['dt'])"
    ],
    "spark": [
        f"CREATE TABLE $.dwd_orders ({COLUMNS.format('string')}) USING parquet "
        "PARTITIONED BY (dt string) COMMENT 'orders'"
    ],
    "hive": [f"CREATE TABLE $.dwd_orders ({COLUMNS.format('string')}) COMMENT 'orders' PARTITIONED BY (dt string)"],
}


@pytest.fixture
def statements(monkeypatch):
    seen, query = [], Warehouse.query_catalog
    monkeypatch.setattr(Warehouse, "query_catalog", lambda self, sql: seen.append(sql) or query(self, sql))
    monkeypatch.setattr(Warehouse, "query", lambda *_, **__: pytest.fail("scoring must read only the catalog"))
    return seen


@pytest.mark.parametrize("name", engine_params(*SETUP))
def test_a_first_run_is_useful_and_calls_no_table_unused(site_on, name, statements):
    site = site_on(name)
    if name == "trino":
        site.schema = site.engine.make_schema("hive.")
        site.settings()
    site.sql(*SETUP[name], "CREATE TABLE $.stray (id int)", "CREATE VIEW $.shown AS SELECT id FROM $.stray")
    site.score()
    assert not site.done.problems
    assert site.values("table_comment") == {"dwd_orders": 1, "stray": 0}
    assert site.values("column_comments") == {"dwd_orders": 0.5, "stray": 0}
    assert site.values("partitioned") == {"dwd_orders": int(name != "duckdb"), "stray": 0}
    if name != "hive":  # there the owner is whoever started the server
        assert site.values("technical_owner", "stray") == {"stray": int(name in {"postgres", "spark"})}
    assert site.values("location_exists", "stray") == {"stray": 1 if name in {"spark", "hive"} else None}
    # Where the catalog gives a creation time, a new table is known to be young.
    assert site.values("lifecycle", "stray") == {"stray": 0.8 if name in {"mysql", "spark", "hive"} else None}
    for feature in ("is_read", "produces_data"):
        assert set(site.values(feature).values()) == {None}
    orders, stray = site.tables["dwd_orders"], site.tables["stray"]
    assert orders.dimensions["specification"] > stray.dimensions["specification"]
    assert (stray.bytes is None) == (name == "trino")
    assert tuple(orders.features) == FEATURES
    assert all(it.evidence and (it.fix and it.points if it.value == 0 else True) for it in stray.features.values())


@pytest.mark.parametrize("name", engine_params("spark", "hive"))
def test_files_properties_and_the_number_of_calls(site_on, name, statements, tmp_path):
    site = site_on(name)
    properties = """'team'='orders', 'level'='A2', 'column_security'='{"id": "L3"}', 'lifecycle_days'='soon'"""
    site.sql(f"CREATE TABLE $.t (id int) PARTITIONED BY (dt string) STORED AS TEXTFILE TBLPROPERTIES ({properties})")
    site.sql("ALTER TABLE $.t ADD PARTITION (dt='20260101')")
    site.score()
    calls, folder = len(statements), urlsplit(site.evidence("t", "location_exists").split()[0]).path
    assert site.tables["t"].groups["team"] == "orders"
    assert (site.values("graded"), site.values("columns_graded")) == ({"t": 1}, {"t": 1})
    assert "the table property lifecycle_days was ignored" in str(*site.done.problems)

    days = [f"202602{day:02}" for day in range(1, 4)]
    site.sql("ALTER TABLE $.t ADD " + " ".join(f"PARTITION (dt='{day}')" for day in days))
    for day in days:
        (tmp_path / folder / f"dt={day}" / "rows").write_text("1\n2\n")
    statements.clear()
    site.score()
    assert len(statements) <= calls
    assert site.tables["t"].bytes == 12
    assert (site.values("location_exists"), site.values("produces_data")) == ({"t": 1}, {"t": 1})
    assert site.score(days_ago=-16).values("produces_data") == {"t": 0}

    shutil.rmtree(folder)
    assert site.score().values("location_exists") == {"t": 0}


def test_postgres_takes_as_many_queries_for_many_tables_and_waits_for_no_lock(postgres, statements):
    postgres.sql('CREATE TABLE $."It\'s Odd" ()')
    postgres.score()
    calls = len(statements)
    postgres.sql("; ".join(f"CREATE TABLE $.t{number} (id int PRIMARY KEY)" for number in range(30)))
    postgres.settings(timeout="1min")
    with postgres.engine.connect() as other, other.transaction():
        other.execute(postgres.placed("TRUNCATE $.t1"))
        assert len(postgres.score().tables) == 31
    assert len(statements) == 2 * calls
    assert postgres.tables["t2"].bytes == 8192
    assert postgres.values("column_comments", "it's odd") == {"it's odd": None}


def test_a_table_that_cannot_be_read_does_not_stop_the_rest(sqlite):
    sqlite.sql("CREATE TABLE fine (id INT)", "CREATE TABLE base (id INT)", "CREATE VIEW broken AS SELECT id FROM base")
    sqlite.monitor("broken")
    sqlite.monitor("fin")
    sqlite.sql("DROP TABLE base")
    assert list(sqlite.score().tables) == ["fine"]
    assert [(problem.table, problem.message) for problem in sqlite.done.problems] == [
        ("broken", "no such table: main.base"),
        ("fin", "there is no such table (did you mean 'fine'?)"),
    ]
