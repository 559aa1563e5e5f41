"""The quickest hand-written SQL known, on two connections. It stores nothing, and trusts every declared key."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from threading import local

import duckdb
import psycopg
from pyhive import hive

from benchmarks.peers import sql
from benchmarks.peers.rules import AT, PARENT, RULES, SOURCE, TABLE

_SPARK_GROUPING = "SET spark.sql.execution.bypassPartialAggregation = {}"


def prepare(job, trusted_kinds=("duplicates", "orphans")):
    plain = [rule for rule in RULES if sql.aggregate(rule, job.engine)]
    others = [rule for rule in RULES if rule not in plain]
    trusted = [rule for rule in others if job.has_keys and rule.kind in trusted_kinds]
    queries = [(plain, scan(plain, job)), *(([rule], query(rule, job)) for rule in others if rule not in trusted)]
    if job.engine == "spark":
        queries = [
            (rules, f"{_SPARK_GROUPING.format(rules[0].kind == 'duplicates')};{text}") for rules, text in queries
        ]
    return lambda: judge(measure(queries, job, connections=2) | dict.fromkeys(trusted, 0))


def scan(rules, job):
    return f"SELECT {', '.join(sql.aggregate(rule, job.engine) for rule in rules)} FROM {job.schema}.{TABLE}"


def query(rule, job):
    """For one rule. That of `row_difference` counts the other table."""
    table, key = f"{job.schema}.{TABLE}", ", ".join(rule.columns)
    match rule.kind, job.engine, len(rule.columns):
        case "row_difference", _, _:
            return f"SELECT COUNT(*) FROM {job.schema}.{SOURCE}"
        case "orphans", _, _:
            return f"SELECT COUNT(*) FROM {sql.orphans(rule, table, f'{job.schema}.{PARENT}')}"
        case "duplicates", "postgres" | "duckdb", 1:
            return f"SELECT COUNT(*) - COUNT(DISTINCT {key}) FROM {table}"
        case "duplicates", "postgres", _:
            hashed = f"hashtextextended({key})"
            distinct = f"SELECT DISTINCT ON ({hashed}, {key}) 1 FROM {table} ORDER BY {hashed}, {key}"
            return f"SELECT (SELECT COUNT(*) FROM {table}) - COUNT(*) FROM ({distinct}) AS k"
        case "duplicates", _, _:
            return f"SELECT COALESCE(SUM(copies - 1), 0) FROM ({sql.repeated_keys(rule, table)}) AS k"
    return scan([rule], job)


def measure(queries, job, connections):
    """Each query comes with the rules whose values it returns."""
    own = local()
    with ExitStack() as stack, ThreadPoolExecutor(connections) as pool:

        def fetch(text):
            if not hasattr(own, "cursor"):
                own.cursor = stack.enter_context(closing(_connect(job))).cursor()
            for statement in text.split(";"):
                own.cursor.execute(statement)
            return own.cursor.fetchone()

        rows = pool.map(fetch, [text for _, text in queries])
        return {
            rule: value
            for (rules, _), row in zip(queries, rows, strict=True)
            for rule, value in zip(rules, row, strict=True)
        }


def judge(measured):
    answers = {}
    for rule, value in measured.items():
        if rule.kind == "row_difference":
            value = abs(value - measured[RULES[0]])
        elif rule.kind == "freshness":
            value = (AT - AT.fromisoformat(str(value))).total_seconds()
        answers[rule.name] = (rule.accepts(float(value)), float(value))
    return answers


def _connect(job):
    if job.engine == "postgres":
        return psycopg.connect(job.url, autocommit=True)
    if job.engine == "duckdb":
        return duckdb.connect(job.file, read_only=True)
    return hive.connect(job.address.hostname, job.address.port, username=job.address.username)
