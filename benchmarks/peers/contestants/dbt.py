"""`dbt test` on a source, with two threads. The project is parsed beforehand.

dbt's own tests are used where one fits. The others are one query each, as those of the usual packages are.
"""

import json

from dbt.cli.main import dbtRunner

from benchmarks.peers import sql
from benchmarks.peers.rules import PARENT, RULES, SOURCE, TABLE

_COUNTS_ROWS = {"nulls", "range", "regex", "at_most", "orphans"}


def prepare(job):
    _write_project(job)
    options = ["--project-dir", str(job.folder), "--profiles-dir", str(job.folder), "--log-level", "none"]
    options += ["--no-send-anonymous-usage-stats", "--no-write-json", "--log-level-file", "none"]
    runner = dbtRunner(manifest=_result(dbtRunner().invoke(["parse", "--no-partial-parse", *options])))
    counted = {rule.name for rule in RULES if rule.kind in _COUNTS_ROWS}

    def validate():
        results = _result(runner.invoke(["test", *options]))
        if errors := [result.message for result in results if result.status == "error"]:
            raise RuntimeError(errors)
        return {r.node.name: (r.status == "pass", r.failures if r.node.name in counted else None) for r in results}

    return validate


def _result(invocation):
    if invocation.exception:
        raise invocation.exception
    return invocation.result


def _write_project(job):
    if job.engine == "duckdb":
        target = {"path": str(job.file), "config_options": {"access_mode": "READ_ONLY"}, "keep_open": False}
    else:
        target = {"host": job.address.hostname, "port": job.address.port, "user": "dq", "password": "", "dbname": "dq"}
    target |= {"type": job.engine, "schema": job.schema, "threads": 2}
    files, columns = {}, {}
    for rule in RULES:
        if built_in := _built_in(rule):
            test = {built_in[0]: {"name": rule.name, "arguments": built_in[1]}}
            columns.setdefault(rule.column, []).append(test)
        else:
            files[f"tests/{rule.name}.sql"] = _failing_rows(rule, job.engine)
    tested = {"name": TABLE, "columns": [{"name": name, "data_tests": tests} for name, tests in columns.items()]}
    source = {"name": "bench", "schema": job.schema, "tables": [tested, {"name": SOURCE}, {"name": PARENT}]}
    files["models/sources.yml"] = json.dumps({"version": 2, "sources": [source]})
    files["dbt_project.yml"] = json.dumps({"name": "bench", "profile": "bench"})
    files["profiles.yml"] = json.dumps({"bench": {"target": "bench", "outputs": {"bench": target}}})
    for name, text in files.items():
        (job.folder / name).parent.mkdir(exist_ok=True)
        (job.folder / name).write_text(text)


def _built_in(rule):
    match rule.kind:
        case "nulls":
            return "not_null", {}
        case "duplicates" if len(rule.columns) == 1:
            return "unique", {}
        case "values":
            return "accepted_values", {"values": list(rule.values)}
        case "orphans":
            return "relationships", {"to": f"source('bench', '{PARENT}')", "field": rule.column}
    return None


def _failing_rows(rule, engine):
    table, other = (f"{{{{ source('bench', '{name}') }}}}" for name in (TABLE, SOURCE))
    if valid := sql.is_valid(rule, engine):
        return f"SELECT 1 AS bad FROM {table} WHERE NOT ({valid})"
    if rule.kind == "duplicates":
        return sql.repeated_keys(rule, table)
    if rule.kind == "row_difference":
        return f"SELECT 1 AS bad WHERE (SELECT COUNT(*) FROM {table}) <> (SELECT COUNT(*) FROM {other})"
    return f"SELECT 1 AS bad FROM (SELECT {sql.holds(rule, engine)} AS holds FROM {table}) AS t WHERE NOT holds"
