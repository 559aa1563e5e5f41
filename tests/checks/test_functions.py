"""The guards cannot see inside the warehouse's own functions, so the engine has to stop them from writing."""

import pytest

from airflow_dq_provider import run_checks
from tests.engines import engine_params, make_engine

# `lift` tries to end the read-only mode for the queries that follow, and `touch` writes.
FUNCTIONS = {
    "postgres": [
        "CREATE FUNCTION {schema}.lift() RETURNS int LANGUAGE sql"
        " AS 'SET default_transaction_read_only = off; SELECT 0'",
        "CREATE FUNCTION {schema}.touch() RETURNS int LANGUAGE sql AS 'INSERT INTO {table} VALUES (2); SELECT 0'",
    ],
    "mysql": [
        "CREATE FUNCTION {schema}.lift() RETURNS int NO SQL BEGIN SET SESSION transaction_read_only = 0; RETURN 0; END",
        "CREATE FUNCTION {schema}.touch() RETURNS int NO SQL BEGIN INSERT INTO {table} VALUES (2); RETURN 0; END",
    ],
    "duckdb": ["CREATE MACRO lift() AS 0", "CREATE SEQUENCE counter", "CREATE MACRO touch() AS nextval('counter') * 0"],
}


@pytest.mark.parametrize("name", engine_params(*FUNCTIONS))
def test_a_function_cannot_write(name, request, monkeypatch):
    monkeypatch.setenv("AIRFLOW__DATA_QUALITY__PARALLEL_QUERIES", "1")  # so that one connection runs them in order
    engine = make_engine(name, request)
    table, other = (engine.table({"a": "int"}, [(1,)]) for _ in range(2))
    for statement in FUNCTIONS[name]:
        engine.run(statement.format(schema=engine.schema, table=other))
    queries = [f"SELECT {engine.schema}.{function}() FROM {table}" for function in ("lift", "touch")]
    rules = [{"check": "custom_sql", "sql": sql, "expect": "value = 0"} for sql in queries]
    rules.append({"check": "row_count", "where": f"{engine.schema}.touch() = 0"})
    lifted, *writing = run_checks({"table": table, "rules": rules}, url=engine.url, trial=True).results
    assert (lifted.status, engine.rows(f"SELECT a FROM {other}")) == ("pass", [(1,)])
    assert [(result.status, "read" in result.message.lower()) for result in writing] == [("error", True)] * 2
