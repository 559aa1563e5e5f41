"""The guards cannot see inside the warehouse's own functions, so the engine has to stop them from writing."""

import pytest

from airflow_dq_provider import run_checks
from tests.engines import engine_params, make_engine

# With 1 it tries to lift the read-only mode for later queries, with 0 it writes, and with 2 it does both.
WRITERS = {
    "postgres": """CREATE FUNCTION {schema}.touch(lifts int) RETURNS int LANGUAGE plpgsql AS $$ BEGIN
        IF lifts = 1 THEN SET default_transaction_read_only = off; RETURN 0; END IF;
        IF lifts = 2 THEN SET transaction_read_only = off; END IF;
        INSERT INTO {table} VALUES (2); RETURN 0; END $$""",
    "mysql": """CREATE FUNCTION {schema}.touch(lifts int) RETURNS int DETERMINISTIC BEGIN
        IF lifts > 0 THEN SET SESSION transaction_read_only = 0; END IF;
        IF lifts <> 1 THEN INSERT INTO {table} VALUES (2); END IF; RETURN 0; END""",
    "duckdb": "CREATE SEQUENCE counter; CREATE MACRO touch(lifts) AS nextval('counter') * 0",
}


@pytest.mark.parametrize("name", engine_params(*WRITERS))
def test_a_function_cannot_write(name, request, monkeypatch):
    monkeypatch.setenv("AIRFLOW__DATA_QUALITY__PARALLEL_QUERIES", "1")
    engine = make_engine(name, request)
    table = engine.table({"a": "int"}, [(1,)])
    engine.run(WRITERS[name].format(schema=engine.schema, table=table))
    touch = f"{engine.schema}.touch"
    queries = [f"SELECT {touch}(1)", f"SELECT {touch}(0)", f"SELECT {touch}(2)"]
    rules = [{"check": "custom_sql", "sql": sql, "expect": "value = 0"} for sql in queries]
    rules.append({"check": "row_count", "where": f"{touch}(a - 1) = 0"})
    results = run_checks({"table": table, "rules": rules}, url=engine.url, trial=True).results
    assert engine.rows(f"SELECT a FROM {table}") == [(1,)]
    assert [(result.status, "read" in result.message.lower()) for result in results[1:]] == [("error", True)] * 3
