"""`run_checks` on a rule file, with the results written to the default kind of store, SQLite."""

import json
import os

import yaml

from airflow_dq_provider.api import run_checks
from benchmarks.peers.rules import AT, PARENT, RULES, SOURCE, TABLE


def prepare(job):
    file = write_rules(job)
    os.environ.update(store_setting(job))

    def validate():
        [report] = run_checks(file, url=job.url, at=AT).reports
        return answers(result.to_dict() for result in report.results)

    return validate


def store_setting(job):
    return {"AIRFLOW__DATA_QUALITY__STORE_URL": f"sqlite:///{job.folder / 'store.db'}"}


def answers(results):
    results = list(results)
    if errors := [result["message"] for result in results if result["status"] == "error"]:
        raise RuntimeError(json.dumps(errors))
    return {result["rule"]: (result["status"] == "pass", result["value"]) for result in results}


def write_rules(job):
    rules = [{"name": rule.name, **_options(rule, job.schema)} for rule in RULES]
    file = job.folder / f"{TABLE}.yaml"
    file.write_text(yaml.safe_dump({"table": f"{job.schema}.{TABLE}", "timezone": "UTC", "rules": rules}))
    return file


def _options(rule, schema):
    columns = {"columns": list(rule.columns)}
    invalid = {"check": "invalid_count", **columns}
    match rule.kind:
        case "rows":
            return {"check": "row_count"}
        case "nulls":
            return {"check": "null_count", **columns}
        case "duplicates":
            return {"check": "duplicate_count", **columns}
        case "range":
            return invalid | {"min": rule.low, "max": rule.high}
        case "values":
            return invalid | {"values": list(rule.values)}
        case "regex":
            return invalid | {"regex": rule.text}
        case "at_most":
            return invalid | {"condition": rule.text}
        case "row_difference":
            return {"check": "cross_table_diff", "other": {"table": f"{schema}.{SOURCE}"}}
        case "orphans":
            return {"check": "orphan_count", **columns, "other": {"table": f"{schema}.{PARENT}"}}
    limit = f">= {rule.low}" if rule.low is not None else f"<= {rule.high}"
    return {"check": rule.kind, "column": rule.column, "expect": f"value {limit}{'s' * (rule.kind == 'freshness')}"}
