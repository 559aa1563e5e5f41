"""`dq history`."""

from argparse import Namespace

from airflow_dq_provider.cli.context import find_checked_table, report_filters, stored
from airflow_dq_provider.cli.output import print_json, print_table
from airflow_dq_provider.store.reports import load_reports
from airflow_dq_provider.store.result_tables import reports


def history(arguments: Namespace) -> None:
    with stored() as connection:
        table = find_checked_table(connection, arguments)
        found = load_reports(
            connection,
            reports.c.table_id == table.id,
            *report_filters(arguments.partition, arguments.rule),
            limit=arguments.limit,
        )
    pairs = [(report, result) for report in found for result in report.results if arguments.rule in {None, result.rule}]
    if arguments.json:
        entries = [
            result.to_dict()
            | {
                "report_id": report.id,
                "scheduled_at": report.scheduled_at.isoformat(),
                "checked_at": report.checked_at.isoformat(),
                "gate": str(report.attempt.gate) if report.attempt else None,
            }
            for report, result in pairs
        ]
        print_json({"results": entries})
    elif pairs:
        rows = [
            (f"{report.scheduled_at:%Y-%m-%d %H:%M %Z}", result.partition, result.status, result.rule, result.message)
            for report, result in pairs
        ]
        print_table(["Scheduled", "Partition", "Status", "Rule", "Finding"], rows, f"{table} in {table.warehouse}")
    else:
        print(f"No such results are stored for {table}.")
