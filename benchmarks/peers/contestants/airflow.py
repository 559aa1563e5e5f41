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
_ON_COLUMNS = [rule for rule in RULES if rule.kind in _COLUMN_CHECKS and len(rule.columns) == 1]


def prepare(job):
    connection = {"conn_type": "duckdb", "extra": {"database": str(job.file), "read_only": True}}
    uri = job.url.replace("postgresql", "postgres")
    os.environ["AIRFLOW_CONN_BENCH"] = json.dumps(connection) if job.engine == "duckdb" else uri

    def validate():
        with ThreadPoolExecutor(2) as pool:
            return {name: answer for found in pool.map(_answers, operators(job)) for name, answer in found.items()}

    return validate


def operators(job):
    table = f"{job.schema}.{TABLE}"
    queries = {rule.name: query for rule in RULES if rule not in _ON_COLUMNS and (query := _query(rule, job))}
    on_table = [rule for rule in RULES if rule not in _ON_COLUMNS and rule.name not in queries]
    checks = {rule.name: {"check_statement": _statement(rule, job)} for rule in on_table}
    mapping = {}
    for rule in _ON_COLUMNS:
        limits = {key: limit for key, limit in (("geq_to", rule.low), ("leq_to", rule.high)) if limit is not None}
        mapping.setdefault(rule.column, {})[_COLUMN_CHECKS[rule.kind]] = limits or {"equal_to": 0}
    return [
        SQLColumnCheckOperator(task_id="columns", conn_id="bench", table=table, column_mapping=mapping),
        SQLTableCheckOperator(task_id="table", conn_id="bench", table=table, checks=checks),
        *(SQLCheckOperator(task_id=name, conn_id="bench", sql=query) for name, query in queries.items()),
    ]


def _answers(operator):
    with suppress(AirflowException):  # a failed check
        operator.execute({})
    if isinstance(operator, SQLColumnCheckOperator):
        found = {rule.name: operator.column_mapping[rule.column][_COLUMN_CHECKS[rule.kind]] for rule in _ON_COLUMNS}
        return {name: (bool(check["success"]), float(check["result"])) for name, check in found.items()}
    if isinstance(operator, SQLTableCheckOperator):
        return {name: (check["success"], None) for name, check in operator.checks.items()}
    [result] = operator.check_results
    return {operator.task_id: (result.success, None)}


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
