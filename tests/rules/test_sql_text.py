import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_dq_provider.rules.flags import clean_flags
from airflow_dq_provider.rules.sql_text import bind_columns, clean_condition, clean_query, substitute_table
from airflow_dq_provider.rules.sql_tokens import LEXICONS
from airflow_dq_provider.warehouses.sql import SQL

DIALECTS = [None, *LEXICONS]


def test_every_engine_has_a_lexicon():
    assert LEXICONS.keys() == SQL.keys()


@pytest.mark.parametrize(
    "sql",
    [
        "",
        "-- nothing",
        "DELETE FROM t",
        "/* SELECT */ DROP TABLE t",
        "SET GLOBAL a = 1",
        "EXPLAIN ANALYZE DELETE FROM t",
        "SELECT 1; DROP TABLE t",
        "SELECT 1 -- x\n; SELECT 2",
        "WITH gone AS (DELETE FROM t RETURNING 1) SELECT count(*) FROM gone",
        "WITH a AS (SELECT 1) UPDATE t SET b = 1",
        "WITH a AS (SELECT 1) INSERT t SELECT 1",
        "FROM t INSERT OVERWRITE TABLE u SELECT a",
        "SELECT a INTO copy FROM t",
        "SELECT a\u00a0INTO\u3000copy FROM t",
        "SELECT 1.INTO OUTFILE 'f'",
        "SELECT 1e0INTO OUTFILE 'f'",
        "SELECT \\NINTO OUTFILE 'f'",
        "SELECT 1 /*!50000 INTO OUTFILE 'f' */",
        "SELECT /*+ a(' */ 1",
        "SELECT a FROM t FOR UPDATE",
        "SELECT pg_catalog.set_config /**/ ('transaction_read_only', 'off', false)",
        "SELECT nextval('s')",
        "SELECT TRANSFORM(a) USING 'cat' FROM t",
        "SELECT 1) a, (SELECT 2",
        "SELECT 'open",
        "SELECT 1 /* open",
        "SELECT 1\0",
        pytest.param("SELECT " + "(" * 201 + "1" + ")" * 201, id="deep"),
        pytest.param("SELECT " + "1" * 200_000, id="long"),
    ],
)
def test_no_dialect_takes_a_query_that_does_more_than_read(sql):
    for dialect in DIALECTS:
        with pytest.raises(ValueError, match=r"\w+ \w+"):
            clean_query(sql, dialect)


@pytest.mark.parametrize(
    "sql", ["a = 1) OR (1 = 1", "(a = 1", "a = 1; DROP TABLE t", "a = 1;", "a = '", "a /*", "/**/", "WHERE a = 1"]
)
def test_no_dialect_lets_a_condition_out_of_its_parentheses(sql):
    for dialect in DIALECTS:
        with pytest.raises(ValueError, match=r"\w+ \S+"):
            clean_condition(sql, dialect)


@pytest.mark.parametrize(
    ("sql", "accepted_by"),
    [
        (r"a = '\') OR (b = \''", "mysql starrocks hive spark"),
        (r"a = '\' AND b = ') OR ('", "postgres duckdb trino sqlite"),
        (r"a = E'\') OR (b = \''", "postgres duckdb mysql starrocks hive spark"),
        (r"a = r'\') OR (b = \''", "mysql starrocks hive"),
        ("a = E'x'\n'\\' OR ' ) OR ( '", "trino sqlite"),
        ("a = $q$) OR ($q$", "postgres duckdb"),
        ("a$q$) OR (b$q$", ""),
        ("[a) OR (b] = 1", "sqlite"),
        ("a /* /* */ ) OR ( */", "postgres duckdb spark"),
        ("a # ) OR (", "mysql"),
        ("a --1) OR (b", "postgres duckdb trino sqlite starrocks hive spark"),
        ("a -- \r) OR (b", "sqlite mysql"),
        ("a -- \\\n) OR (b", "spark"),
    ],
)
def test_quotes_and_comments_are_read_as_each_engine_reads_them(sql, accepted_by):
    accepting = set()
    for dialect in LEXICONS:
        try:
            clean_condition(sql, dialect)
        except ValueError:
            continue
        accepting.add(dialect)
    assert accepting == set(accepted_by.split())


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", "SELECT count(*) FROM t WHERE a OPERATOR(pg_catalog.~) $$;'($$ AND j #>> '{a}' LIKE '%:x'"),
        ("postgres", "(SELECT t.update, \"delete\", 'insert into' FROM t) -- it's\nUNION SELECT 1, 2, ''"),
        ("mysql", "SELECT /*+ SET_VAR(sql_mode = '') */ INSERT(a, 1, 2, \"it\\\"s\") FROM `into` # it's\nLIMIT 1"),
        ("hive", "FROM t LATERAL VIEW explode(split(a, '\\;')) x AS b SELECT count(`金额`)"),
        ("spark", "SELECT /*+ BROADCAST(u) */ size(transform(a, x -> x + 1)) FROM t JOIN u USING (id)"),
        ("duckdb", "FROM t SELECT max([x FOR x IN l IF x > 1][1])"),
        ("trino", "WITH FUNCTION f(x int) RETURNS int RETURN x SELECT cardinality(merge(h)) FROM t"),
        ("sqlite", "SELECT replace([a;b], '\\', '${x}') FROM t"),
    ],
)
def test_an_engines_own_sql_goes_through_unchanged(dialect, sql):
    assert clean_query(sql, dialect) == clean_query(sql) == clean_query(f"{sql}; -- done\n", dialect) == sql


def test_a_comment_cannot_swallow_what_follows_a_condition():
    assert clean_condition("a = '--' /* x */AND b -- why", "postgres") == "a = '--'  AND b"


def test_columns_are_bound_outside_quotes_only():
    assert (
        bind_columns("$1 = $2 + $1 AND '$1' <> a$1", "postgres", ['"$2"', '"b"'])
        == """"$2" = "b" + "$2" AND '$1' <> a$1"""
    )
    with pytest.raises(ValueError, match=r"uses \$3, but 'columns' lists 1"):
        bind_columns("$3 > 0", "hive", ["`a`"])


def test_the_table_name_is_substituted_as_it_is():
    assert substitute_table("FROM ${tableName}, ${x}", "postgres", r'"a\1"', "a") == r'FROM "a\1", ${x}'
    assert substitute_table('${tableName} = "${tableName}"', "hive", "`d`.`a`", "a") == '`d`.`a` = "a"'
    for name in ('"it\'s"', '"a\\"'):
        with pytest.raises(ValueError, match="cannot stand inside quotes"):
            substitute_table("'${tableName}'", "hive", "a", name)


pieces = st.sampled_from([*"()()'\"`[];\n\r\\", "--", "/*", "*/", " 1 ", " OR 1 ", ") OR (", " = "])


@given(st.lists(pieces, max_size=8), st.lists(pieces, max_size=4))
def test_sqlite_never_sees_an_accepted_condition_escape(before, after):
    try:
        condition = clean_condition(f"1 {''.join(before)}) OR (1 {''.join(after)}", "sqlite")
        with closing(sqlite3.connect(":memory:")) as database:
            rows = database.execute(f"SELECT 1 WHERE 0 AND ({condition})").fetchall()
    except (ValueError, sqlite3.OperationalError):
        rows = []
    assert rows == []


@pytest.mark.parametrize(
    "flag",
    [
        "SET spark.sql.shuffle.partitions=8",
        "set mapreduce.map.java.opts=-Xmx4g -Da=b",
        "SET hive.compute.query.using.stats=false",
        "SET LOCAL work_mem TO '64MB'",
        'SET search_path = ods, "Dwd"',
        "SET SESSION hive.bucket_execution_enabled = false",
        "SET @@session.sql_mode = 'STRICT_ALL_TABLES,NO_ZERO_DATE'",
        "SET TIME ZONE 'Asia/Shanghai'",
    ],
)
def test_a_session_setting_is_a_flag(flag):
    assert clean_flags(f"{flag};\n{flag}") == [flag, flag]


@pytest.mark.parametrize(
    "flag",
    [
        "",
        "DROP TABLE t",
        "SET a = 1; DROP TABLE t",
        "SET GLOBAL max_connections = 1",
        "SET PERSIST a = 1",
        "SET @@global.a = 1",
        "SET a = 1, GLOBAL b = 2",
        "SET a.b = 1, @@global.b = 2",
        "SET a = (SELECT f())",
        "SET a = 1 -- x",
        "SET a = 'x\\'",
        "SET PASSWORD = 'x'",
        "SET ROLE admin",
        "SET role = admin",
        "SET TRANSACTION READ WRITE",
        "SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE",
        "SET STATEMENT a = 1 FOR DELETE FROM t",
        "SET default_transaction_read_only TO off",
        "SET @@tx_read_only = 0",
        "SET standard_conforming_strings = off",
        "SET sql_mode = 'NO_BACKSLASH_ESCAPES'",
        "SET sql_mode = 1048576",
        "SET sql_select_limit = 1",
        "SET system:a=b",
        "SET hive.exec.pre.hooks=a.B",
        "SET spark.sql.variable.substitute=true",
        "SET hiveconf:Hive.Compute.Query.Using.Stats=TRUE",
        "SET spark.sql.optimizer.metadataOnly=true",
        "SET SESSION optimize_metadata_queries = true",
    ],
)
def test_any_other_flag_is_refused(flag):
    with pytest.raises(ValueError, match=r"a flag is|cannot be set|must be plain|sql_mode takes|only be false"):
        clean_flags(flag)
