"""Soda Core's data source and contract, for its Python interface and its command."""

import json

from benchmarks.peers.rules import AT, PARENT, RULES, SOURCE, TABLE


def write_files(job):
    address = job.address
    if job.engine == "duckdb":
        prefix, connection = f"bench/{job.schema}", {"database": str(job.file), "read_only": True}
    else:
        prefix = f"bench/dq/{job.schema}"
        connection = {"host": address.hostname, "port": address.port, "user": "dq", "password": "", "database": "dq"}
    on_table, on_columns = [], {}
    for rule in RULES:
        kind, options = _check(rule, job, prefix)
        is_on_column = len(rule.columns) == 1 and kind != "freshness"
        checks = on_columns.setdefault(rule.column, []) if is_on_column else on_table
        checks.append({kind: {"name": rule.name, "qualifier": rule.name, **options}})
    contract = {
        "dataset": f"{prefix}/{TABLE}",
        "variables": {"at": {"default": f"{AT.isoformat()}+00:00"}},
        "checks": on_table,
        "columns": [{"name": name, "checks": checks} for name, checks in on_columns.items()],
    }
    files = job.folder / "data_source.yml", job.folder / "contract.yml"
    files[0].write_text(json.dumps({"type": job.engine, "name": "bench", "connection": connection}))
    files[1].write_text(json.dumps(contract, indent=1))
    return files


def _check(rule, job, prefix):
    match rule.kind:
        case "rows":
            return "row_count", {}
        case "nulls":
            return "missing", {}
        case "duplicates":
            return "duplicate", {"columns": list(rule.columns)} if len(rule.columns) > 1 else {}
        case "range":
            return "invalid", {"valid_min": rule.low, "valid_max": rule.high}
        case "values":
            return "invalid", {"valid_values": list(rule.values)}
        case "regex":
            return "invalid", {"valid_format": {"name": "address", "regex": f"^{rule.text}$"}}
        case "at_most":
            return "failed_rows", {"expression": f"NOT ({rule.text})"}
        case "freshness":
            threshold = {"unit": "hour", "must_be_less_than_or_equal": rule.high // 3600}
            return "freshness", {"column": rule.column, "now_variable": "at", "threshold": threshold}
        case "row_difference":
            counts = " - ".join(f"(SELECT COUNT(*) FROM {job.schema}.{table})" for table in (TABLE, SOURCE))
            return "metric", {"query": f"SELECT ABS({counts})", "threshold": {"must_be": 0}}
        case "orphans":
            return "invalid", {"valid_reference_data": {"dataset": f"{prefix}/{PARENT}", "column": rule.column}}
    limits = {"must_be_greater_than_or_equal": rule.low, "must_be_less_than_or_equal": rule.high}
    return "aggregate", {"function": rule.kind, "threshold": {k: v for k, v in limits.items() if v is not None}}
