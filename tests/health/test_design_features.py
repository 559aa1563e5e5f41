"""The compute features that come from columns and SQL."""

from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_dq_provider.health.similarity import find_twins


def test_duplicates_are_sought_within_a_layer_by_name_and_type_family(sqlite):
    shapes = {
        "dwd_a": "a INT, b TEXT, c TEXT",
        "dwd_half": "a REAL, b VARCHAR(9), d TEXT, etl_time TEXT, dt TEXT",
        "dwd_retyped": "a TEXT, b INT, c TEXT",
        "ods_a": "a INT, b TEXT, c TEXT",
        "dwd_narrow": "a INT, b TEXT, created_at TEXT",
    }
    sqlite.sql(*(f"CREATE TABLE {name} ({columns})" for name, columns in shapes.items()))
    sqlite.monitor("dwd_half", partition="dt=$[yyyymmdd]")
    expected = {"dwd_a": 0, "dwd_half": 0, "dwd_retyped": 1, "ods_a": None, "dwd_narrow": None}
    assert sqlite.score().values("not_duplicated") == expected
    assert sqlite.evidence("dwd_a", "not_duplicated") == "50% similar to main.dwd_half: 2 of 4 columns"


@given(
    st.lists(st.frozensets(st.sampled_from("abcdefghijklmn"), min_size=1), max_size=12),
    st.sampled_from([0.1, 0.3, 0.5, 0.7, 1]),
)
def test_twins_are_those_that_comparing_every_pair_finds(sets, threshold):
    pairs = [
        {first, second}
        for first, second in combinations(range(len(sets)), 2)
        if len(sets[first] & sets[second]) / len(sets[first] | sets[second]) >= threshold
    ]
    twins = find_twins(dict(enumerate(sets)), threshold)
    assert set(twins) == set().union(*pairs)
    assert all({key, twin.other} in pairs for key, twin in twins.items())


def test_trivial_copies_and_unused_columns(sqlite):
    queries = {
        "copied": "SELECT id FROM source WHERE dt = '20260101'",
        "filtered": "SELECT id FROM source WHERE a = 1",
        "grouped": "SELECT id FROM source GROUP BY id",
        "wasteful": "SELECT max(id) FROM (SELECT * FROM source) s",
        "half_used": "SELECT id + a FROM (SELECT * FROM source) s",
    }
    sqlite.sql("CREATE TABLE source (id INT, a INT, b INT, dt TEXT)")
    sqlite.monitor("source", partition="dt=$[yyyymmdd]")
    for name, query in queries.items():
        sqlite.sql(f"CREATE TABLE {name} (id INT)")
        sqlite.task(name, f"DELETE FROM {name}; INSERT INTO {name} {query}")
    sqlite.score()
    assert sqlite.values("not_trivial") == dict.fromkeys(queries, 1) | {"copied": 0, "source": None}
    assert sqlite.values("columns_pruned") == dict.fromkeys(queries, 1) | {"wasteful": 0, "source": None}
    assert sqlite.evidence("wasteful", "columns_pruned") == "1 of the 4 columns that its SQL selects are used"


@pytest.mark.engine
def test_joining_a_bigint_to_a_string_on_spark(site_on):
    spark = site_on("spark")
    joins = {"mixed": "k.id = k2.code", "matched": "k.id = k2.small", "converted": "k.id = CAST(k2.code AS BIGINT)"}
    spark.settings(databases=[])
    spark.sql("CREATE TABLE $.keys (id BIGINT, code STRING, small INT) USING parquet")
    for name, condition in joins.items():
        sql = f"CREATE TABLE $.{name} USING parquet AS SELECT k.id FROM $.keys k JOIN $.keys k2 ON {condition}"
        spark.sql(sql)
        spark.task(name, sql)
    # The source is read for its types, though it is not scored.
    assert spark.score().values("join_types_match") == {"mixed": 0, "matched": 1, "converted": 1}
    assert all(key in spark.evidence("mixed", "join_types_match") for key in ("id (bigint)", "code (string)"))


def test_join_types_are_not_measured_without_a_join_or_its_tables(sqlite):
    sqlite.sql(*(f"CREATE TABLE {name} (id INT)" for name in ("source", "no_join", "unknown")))
    sqlite.task("no_join", "INSERT INTO no_join SELECT id FROM source")
    sqlite.task("unknown", "INSERT INTO unknown SELECT s.id FROM source s JOIN dropped d ON s.id = d.id")
    assert set(sqlite.score().values("join_types_match").values()) == {None}
    assert sqlite.evidence("unknown", "join_types_match") == "the type of main.dropped.id is not known"


def test_sql_that_was_not_seen_whole_earns_no_full_score(sqlite):
    sqlite.sql(*(f"CREATE TABLE {name} (id INT)" for name in ("ods_in", "dwd_partly", "dwd_declared")))
    sqlite.task("partly", "INSERT INTO dwd_partly SELECT id FROM ods_in; INSERT INTO dwd_partly SELECT FROM FROM (")
    sqlite.task("python", "", outlets=(sqlite.score().tables["dwd_declared"].table,))
    sqlite.score()
    for feature in ("layering", "columns_pruned", "not_trivial"):
        assert set(sqlite.values(feature).values()) == {None}, feature
