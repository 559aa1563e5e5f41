"""The SQL that a monitor would run. It asks the catalog, and reads no rows."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from airflow_dq_provider.checks.cycles import Timeline
from airflow_dq_provider.checks.measure import Request, plan_requests
from airflow_dq_provider.checks.metrics import Query
from airflow_dq_provider.checks.plan import statements
from airflow_dq_provider.checks.run import checks_of, open_scope
from airflow_dq_provider.checks.tables import Tables
from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.warehouses.pool import Warehouses


def explain_monitor(monitor: Monitor, at: datetime, warehouses: Warehouses) -> dict[str, Any]:
    timeline = Timeline(monitor, at)
    requests, errors = [], []
    try:
        scope = open_scope(timeline, Tables(monitor, warehouses))
    except CheckError as error:
        errors.append(str(error))
    else:
        for rule in checks_of(monitor):
            try:
                requests.append(Request.of(rule, scope))
            except CheckError as error:
                errors.append(f"{rule.name}: {error}")
    sql_by_metric = statements(plan_requests(requests))
    rules: dict[tuple[tuple[str, ...], str], dict[str | None, None]] = defaultdict(dict)
    for request in requests:
        for metric in request.metrics.values():
            flags = metric.flags if isinstance(metric, Query) else request.rule.flags
            for sql in sql_by_metric[metric]:
                rules[flags, sql][request.rule.name] = None
    return {
        "table": monitor.table,
        "partition": str(timeline.current.partition) or None,
        "scheduled_at": at.isoformat(),
        "queries": [{"rules": list(names), "flags": list(flags), "sql": sql} for (flags, sql), names in rules.items()],
        "errors": errors,
    }
