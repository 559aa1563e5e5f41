"""Airflow's SQL check operators: four tasks, two at a time, without a scheduler."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from airflow.providers.common.sql.operators.sql import SQLCheckOperator, SQLColumnCheckOperator, SQLTableCheckOperator
from airflow.sdk.exceptions import AirflowException

from benchmarks.peers import sql
from benchmarks.peers.rules import PARENT, RULES, SOURCE, TABLE

_COLUMN_CHECKS = {"nulls": "null_check", "duplicates": "unique_check", "min": "min", "max": "max"}


def prepare(job):
    connection = {"conn_type": "duckdb", "extra": {"database": str(job.file), "read_only": True}}
    os.environ["AIRFLOW_CONN_BENCH"] = json.dumps(connection) if job.engine == "duckdb" else _postgres_uri(job)
    table = f"{job.schema}.{TABLE}"
    on_columns = [rule for rule in RULES if rule.kind in _COLUMN_CHECKS and len(rule.columns) == 1]
    queries = {rule.name: query for rule in RULES if rule not in on_columns and (query := _query(rule, job))}
    on_table = [rule for rule in RULES if rule not in on_columns and rule.name not in queries]

    def check_columns():
        mapping = {}
        for rule in on_columns:
            limits = {key: limit for key, limit in (("geq_to", rule.low), ("leq_to", rule.high)) if limit is not None}
            mapping.setdefault(rule.column, {})[_COLUMN_CHECKS[rule.kind]] = limits or {"equal_to": 0}
        _execute(SQLColumnCheckOperator, table=table, column_mapping=mapping)
        found = {rule.name: mapping[rule.column][_COLUMN_CHECKS[rule.kind]] for rule in on_columns}
        return {name: (bool(check["success"]), float(check["result"])) for name, check in found.items()}

    def check_table():
        checks = {rule.name: {"check_statement": _statement(rule, job)} for rule in on_table}
        _execute(SQLTableCheckOperator, table=table, checks=checks)
        return {name: (check["success"], None) for name, check in checks.items()}

    def check_query(name):
        [result] = _execute(SQLCheckOperator, sql=queries[name]).check_results
        return {name: (result.success, None)}

    def validate():
        with ThreadPoolExecutor(2) as pool:
            tasks = [pool.submit(check_columns), pool.submit(check_table)]
            tasks += [pool.submit(check_query, name) for name in queries]
            return {name: answer for task in tasks for name, answer in task.result().items()}

    return validate


def _postgres_uri(job):
    return job.url.replace("postgresql", "postgres")


def _execute(kind, **options):
    operator = kind(task_id="check", conn_id="bench", **options)
    with suppress(AirflowException):  # a failed check
        operator.execute({})
    return operator


def _statement(rule, job):
    if rule.kind == "row_difference":
        return f"COUNT(*) = (SELECT COUNT(*) FROM {job.schema}.{SOURCE})"
    valid = sql.is_valid(rule, job.engine)
    return f"COALESCE({valid}, TRUE)" if valid else sql.holds(rule, job.engine)


def _query(rule, job):
    table = f"{job.schema}.{TABLE}"
    if rule.kind == "duplicates":
        return f"SELECT COUNT(*) = 0 FROM ({sql.repeated_keys(rule, table)}) AS k"
    if rule.kind == "orphans":
        return f"SELECT COUNT(*) = 0 FROM {sql.orphans(rule, table, f'{job.schema}.{PARENT}')}"
    return None
