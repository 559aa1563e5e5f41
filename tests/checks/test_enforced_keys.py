"""An enforced key saves a scan on PostgreSQL, and never changes an answer."""

import pytest

from airflow_dq_provider import run_checks

pytestmark = pytest.mark.engine


@pytest.mark.parametrize(
    ("setup", "rows", "surplus"),
    [
        ("CREATE UNIQUE INDEX ON {t} (a)", "(1, 1), (2, 1), (NULL, 1), (NULL, 1)", 1),
        ("CREATE UNIQUE INDEX ON {t} (a, b)", "(1, NULL), (1, NULL), (1, 1)", 1),
        ("CREATE UNIQUE INDEX ON {t} (a, b, c)", "(1, 1, 1), (1, 1, 2)", 1),
        ("CREATE UNIQUE INDEX ON {t} (c) INCLUDE (a)", "(1, 1, 1), (1, 1, 2)", 1),
        ("CREATE UNIQUE INDEX ON {t} (a) WHERE b > 5", "(1, 1), (1, 1)", 1),
        ("CREATE UNIQUE INDEX ON {t} (a, (c + 1))", "(1, 1, 1), (1, 1, 2)", 1),
        ("CREATE INDEX ON {t} (a)", "(1, 1), (1, 1)", 1),
        (
            "ALTER TABLE {t} ADD PRIMARY KEY (a); CREATE TABLE {t}x () INHERITS ({t}); INSERT INTO {t}x VALUES (1, 1)",
            "(1, 1)",
            1,
        ),
        ("ALTER TABLE {t} ADD PRIMARY KEY (a)", "(1, 1), (2, 1)", 0),
    ],
)
def test_duplicates(postgres, setup, rows, surplus):
    table = postgres.table({"a": "int", "b": "int", "c": "int"})
    postgres.run(f"{setup.format(t=table)}; INSERT INTO {table} VALUES {rows}")
    monitor = {"table": table, "rules": [{"check": "duplicate_count", "columns": ["a", "b"]}]}
    (result,) = run_checks(monitor, url=postgres.url, trial=True).results
    assert result.value == surplus
    is_scanned = any("Scan" in line for (line,) in postgres.rows(f"EXPLAIN {result.sql[-1]}"))
    assert is_scanned == bool(surplus)


def test_a_foreign_key_is_not_trusted_since_a_loader_can_switch_it_off(postgres):
    parents, children = postgres.table({"id": "int"}), postgres.table({"id": "int"})
    postgres.run(
        f"ALTER TABLE {parents} ADD PRIMARY KEY (id); ALTER TABLE {children} ADD FOREIGN KEY (id) REFERENCES {parents};"
        f"SET LOCAL session_replication_role = replica; INSERT INTO {children} VALUES (1)"
    )
    monitor = {"table": children, "rules": [{"check": "orphan_count", "column": "id", "other": {"table": parents}}]}
    assert run_checks(monitor, url=postgres.url, trial=True).results[0].value == 1


def test_keys_of_every_type_keep_their_own_equality(postgres):
    types = {"n": "numeric", "f": "double", "c": "char(3)", "u": "uuid", "j": "jsonb", "t": "timestamptz", "m": "money"}
    uuid = "123e4567-e89b-12d3-a456-426614174000"
    rows = [
        ("1.0", "0", "a", uuid, '{"a": 1}', "2026-01-01 08:00+08", "1"),
        ("1.00", "-0", "a ", uuid.upper(), '{"a":1}', "2026-01-01 00:00Z", "1.00"),
        (None,) * len(types),
    ]
    rules = [{"check": "duplicate_count", "columns": ["n", name]} for name in list(types)[1:]]
    report = run_checks({"table": postgres.table(types, rows), "rules": rules}, url=postgres.url, trial=True)
    assert [result.value for result in report.results] == [1] * len(rules)


def test_listed_values_mind_letter_case_under_a_collation_that_does_not(postgres):
    table = postgres.table({"id": "int"})
    postgres.run(
        f"CREATE COLLATION {table}_blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);"
        f"ALTER TABLE {table} ADD stage text COLLATE {table}_blind; INSERT INTO {table} VALUES (1, 'paid'), (2, 'PAID')"
    )
    monitor = {"table": table, "rules": [{"check": "invalid_count", "column": "stage", "values": ["paid"]}]}
    assert run_checks(monitor, url=postgres.url, trial=True).results[0].value == 1
