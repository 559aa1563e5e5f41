"""`dq rows`."""

import math
from argparse import Namespace

import sqlalchemy as sa

from airflow_dq_provider.api import open_warehouses
from airflow_dq_provider.checks.problem_rows import read_rows
from airflow_dq_provider.cli.context import find_checked_table, report_filters, stored
from airflow_dq_provider.cli.output import logs_to_stderr, print_json, print_table
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.report import Report
from airflow_dq_provider.model.result import Result, Status
from airflow_dq_provider.store.columns import NAME_LENGTH
from airflow_dq_provider.store.reports import load_reports
from airflow_dq_provider.store.result_tables import reports, results

_MOST_REPORTS = 100


def rows(arguments: Namespace) -> None:
    with logs_to_stderr():
        report, result = _latest_finding(arguments)
        with open_warehouses(arguments.url) as warehouses:
            conn_id = arguments.conn_id or report.conn_id
            warehouse = warehouses.own(conn_id) if conn_id or arguments.url else None
            if warehouse is None or warehouse.source.name != report.table.warehouse:
                raise UsageError(f"the result is from {report.table.warehouse}: give it with --url or --conn-id")
            found = read_rows(result, warehouse, arguments.limit + 1)
    shown = [list(map(_plain, row)) for row in found.rows[: arguments.limit]]
    has_more = len(found.rows) > arguments.limit
    if arguments.json:
        about = {"table": result.table, "partition": result.partition, "rule": result.rule, "kept_in": found.kept_in}
        print_json(about | {"columns": found.columns, "rows": shown, "has_more": has_more})
        return
    origin = f"as kept in {found.kept_in}" if found.kept_in else "as the table is now"
    title = f"{result.rule}, {result.table} {result.partition or ''}".strip()
    print_table(
        found.columns, [["NULL" if cell is None else cell for cell in row] for row in shown], f"{title}, {origin}"
    )
    if has_more:
        print(f"There are more than these {arguments.limit:,}: raise --limit.")


def _plain(cell: object) -> object:
    """JSON has no NaN and no bytes."""
    if isinstance(cell, list | tuple):
        return list(map(_plain, cell))
    if isinstance(cell, dict):
        return {str(key): _plain(value) for key, value in cell.items()}
    if isinstance(cell, bytes | memoryview):
        return cell.hex()
    return str(cell) if isinstance(cell, float) and not math.isfinite(cell) else cell


def _latest_finding(arguments: Namespace) -> tuple[Report, Result]:
    with stored() as connection:
        table = find_checked_table(connection, arguments)
        filters = [reports.c.table_id == table.id, *report_filters(arguments.partition, arguments.rule)]
        found = load_reports(connection, *filters, reports.c.status != Status.PASS.value, limit=_MOST_REPORTS)
        for report in found:
            findings = [
                result
                for result in report.results
                if result.rows_sql
                and result.status in {Status.RED, Status.ORANGE}
                and arguments.rule in {None, result.rule}
                and not _has_passed_since(connection, report, result)
            ]
            if len(findings) > 1:
                raise UsageError(f"choose one with --rule: {', '.join(repr(result.rule) for result in findings)}")
            if findings:
                return report, findings[0]
    raise UsageError(f"no such red or orange result with problem rows stands for {table}")


def _has_passed_since(connection: sa.Connection, report: Report, result: Result) -> bool:
    """Whether a re-run has replaced the result. Another monitor's rule of that name has other rows."""
    same_rule = (results.c.report_id == reports.c.id, results.c.rule == result.rule[:NAME_LENGTH])
    later = load_reports(
        connection,
        reports.c.table_id == report.table.id,
        reports.c.cycle == report.cycle,
        reports.c.checked_at > report.checked_at,
        sa.exists().where(*same_rule, results.c.status == Status.PASS.value),
        limit=_MOST_REPORTS,
    )
    return any(
        (again.rule, again.rows_sql) == (result.rule, result.rows_sql) for rerun in later for again in rerun.results
    )
