"""Keeps a rule's offending rows in the warehouse, and reads them back.

Each rule and cycle gets a table of its own, whose name holds its last day. That needs only CREATE and DROP, which every
engine has, and no record elsewhere.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta

from sqlglot import exp

from airflow_dq_provider.checks.check import Check
from airflow_dq_provider.checks.cycles import Timeline
from airflow_dq_provider.checks.scope import Scope
from airflow_dq_provider.lineage.parsing.limits import Refusal
from airflow_dq_provider.lineage.parsing.syntax import find_dialect, parse_statement
from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.result import Result, Status
from airflow_dq_provider.model.table import KEPT_ROWS_PREFIX, digest
from airflow_dq_provider.warehouses import ENGINES
from airflow_dq_provider.warehouses.base import Warehouse
from airflow_dq_provider.warehouses.session import Row
from airflow_dq_provider.warehouses.source import split_name
from airflow_dq_provider.warehouses.sql import SQL, nodes

_KEPT_TABLE = re.compile(KEPT_ROWS_PREFIX + r"(?P<last_day>[0-9]{8})_(?P<owner>[0-9a-f]{16})")
# Hive's default, a text file, cannot hold a line break.
_FORMATS = {
    "hive": " ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazybinary.LazyBinarySerDe' STORED AS SEQUENCEFILE",
    "spark": " USING parquet",
}


def keep_rows(rule: Check, scope: Scope, result: Result, timeline: Timeline) -> Result:
    """Replace what the rule kept for this cycle. A failure to do so is reported, and changes no verdict."""
    if result.status is Status.ERROR:
        return result
    today = datetime.now(UTC).date()
    # Two monitors of a table may each have a rule of this name.
    measured = (timeline.monitor.where or "", rule.metric_identity())
    owner = digest(*scope.info.parts, timeline.current.key, rule.name, *measured)[:16]
    qualifiers = split_name(rule.keep_in) if rule.keep_in else scope.info.parts[:-1]
    try:
        _drop(scope.warehouse, qualifiers, today, owner)
        if result.status is Status.PASS:
            return result
        if result.rows_sql is None:
            raise CheckError("no single query returns them")
        last_day = today + timedelta(days=rule.keep_days)
        name = scope.sql.render(nodes.table([*qualifiers, f"{KEPT_ROWS_PREFIX}{last_day:%Y%m%d}_{owner}"]))
        create = f"CREATE TABLE {name}{_FORMATS.get(scope.sql.name, '')} AS {result.rows_sql}"
        scope.warehouse.execute(create, flags=rule.flags)
    except CheckError as error:
        return replace(result, message=f"{result.message}; the rows could not be kept: {error}")
    return replace(result, details={**result.details, "kept_in": name, "kept_until": last_day.isoformat()})


def _drop(warehouse: Warehouse, qualifiers: Sequence[str], today: date, owner: str) -> None:
    """Drop the owner's table, and every one in the database that has expired."""
    for name in ENGINES[warehouse.dialect].table_names(warehouse, qualifiers):
        kept = _KEPT_TABLE.fullmatch(name)
        if kept and (kept["owner"] == owner or kept["last_day"] < f"{today:%Y%m%d}"):
            table = SQL[warehouse.dialect].render(nodes.table([*qualifiers, name]))
            try:
                warehouse.execute(f"DROP TABLE IF EXISTS {table}")
            except CheckError:
                # Another user's expired table may not be ours to drop.
                if kept["owner"] == owner:
                    raise


@dataclass(frozen=True)
class ProblemRows:
    columns: Sequence[str]
    rows: Sequence[Row]
    kept_in: str | None  # None where they are read from the table as it is now


def read_rows(result: Result, warehouse: Warehouse, limit: int) -> ProblemRows:
    """Raises CheckError."""
    is_kept = result.details.get("kept_until", "") >= datetime.now(UTC).date().isoformat()
    kept_in = result.details["kept_in"] if is_kept else None
    sql = f"SELECT * FROM {kept_in}" if kept_in else result.rows_sql
    if sql is None:
        raise CheckError(f"'{result.rule}' has no query for its rows")
    rows = warehouse.query(sql, flags=result.details.get("flags", ()), max_rows=limit)
    names = _column_names(sql, warehouse)
    if rows and len(names) != len(rows[0]):
        names = [f"column{position}" for position in range(1, len(rows[0]) + 1)]
    return ProblemRows(names, rows, kept_in)


def _column_names(sql: str, warehouse: Warehouse) -> list[str]:
    try:
        query = parse_statement(sql, find_dialect(warehouse.dialect))
        tables = list(query.find_all(exp.Table))
        if isinstance(query, exp.Select) and query.is_star and tables:
            name = ".".join(part.sql(dialect=warehouse.dialect) for part in tables[0].parts)
            return [column.name for column in warehouse.describe(name).columns]
    except (Refusal, CheckError):
        return []
    return query.named_selects if isinstance(query, exp.Query) else []
