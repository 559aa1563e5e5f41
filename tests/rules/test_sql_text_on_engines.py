"""The guards must find the ends of quotes and comments where the engine itself does."""

from airflow_dq_provider.rules.sql_text import clean_condition

# Each is true. A wrong reading of it sees an unpaired parenthesis or quote, or stops early.
PLAIN = ["')' <> '(('", "1 = 1 /* ) ' */", "1 = 1 -- ) '\n AND 2 = 2"]
BACKSLASHED = [r"'\')' <> 'a'", r""" "\")" <> 'a'""", r"'\\' <> ')'"]
POSTGRES = [r"'\' <> ')'", r"E'\')' <> 'a'", "$q$')$$ $q$ <> 'a'", "1 = /* /* ) */ ) */ 1", "1 = -- )\r 1"]
OWN = {
    "postgres": POSTGRES,
    "duckdb": POSTGRES,
    "sqlite": [r"'\' <> ')'", "1 = /* /* */ 1", "1 = -- \r )\n 1", "(SELECT 1 AS [a)']) = 1"],
    "trino": [r"'\' <> ')'", "1 = /* /* */ 1", "1 = -- )\r 1"],
    "mysql": [*BACKSLASHED, "1 = # \r )\n 1", "2 = 1 --1", "1 = /* /* */ 1"],
    "spark": [*BACKSLASHED, r"r'\' <> ')'", "1 = /* /* ) */ ) */ 1", "1 = -- \\\n )\n 1"],
    "hive": BACKSLASHED,
}


def test_the_engine_reads_quotes_and_comments_as_the_guard_does(engine):
    conditions = [*PLAIN, *OWN[engine.name]]
    cleaned = [clean_condition(condition, engine.name) for condition in conditions]
    # Hive 2 has no block comments of its own, but a condition reaches it without them.
    typed = [condition for condition in conditions if engine.name != "hive" or "/*" not in condition]
    cases = [f"CASE WHEN ({condition}) THEN 1 ELSE 0 END" for condition in (*typed, *cleaned)]
    assert list(engine.rows(f"SELECT {', '.join(cases)}")[0]) == [1] * len(cases)
