"""One report: why it came out as it did, and what can be done."""

from fastapi import HTTPException

from airflow_dq_provider.model.report import Report
from airflow_dq_provider.store.alerts import Delivery, report_deliveries
from airflow_dq_provider.store.browsing import load_headings, may_read
from airflow_dq_provider.store.reports import load_reports
from airflow_dq_provider.store.result_tables import reports
from airflow_dq_provider.web.pages.partitions import reach_data, standing_data
from airflow_dq_provider.web.visit import Data, Id, Page, PageNumber, Reading, Visit, table_data


def result_page(visit: Visit, report_id: Id, page: PageNumber = 1) -> Data:
    its_own = reports.c.id == report_id, may_read(visit.readable)
    headings = load_headings(visit.connection, *its_own)
    if not headings:
        raise HTTPException(404, "There is no such result, or it belongs to a DAG that you may not read.")
    [report] = load_reports(visit.connection, *its_own, limit=1)
    paging = Page(page, 100)
    shown = paging.of(sorted(report.results, key=lambda result: (not result.blocks, -result.status.severity)))
    # Hundreds of results may share one long query, so each is given once.
    queries = {sql: at for at, sql in enumerate(dict.fromkeys(sql for result in shown for sql in result.sql))}
    return {
        **headings[0]._asdict(),
        **table_data(report.table),
        "run_id": report.attempt and report.attempt.run_id,
        "seconds": report.seconds,
        "later_report_id": _later_report(visit, report),
        "results": [result.to_dict() | {"sql": [queries[sql] for sql in result.sql]} for result in shown],
        "queries": list(queries),
        "paging": paging.describe(len(report.results)),
        "deliveries": list(map(delivery_data, report_deliveries(visit.connection, report_id))),
        "standing": standing_data(visit, report.table, report.partition),
        "reach": reach_data(visit, report.table),
    }


def delivery_data(delivery: Delivery) -> Data:
    return {name: value for name, value in vars(delivery).items() if name != "destination"} | vars(delivery.destination)


def _later_report(visit: Reading, report: Report) -> str | None:
    """The newest report of the same gate or monitor on the same partition, if this one is not it."""
    gate = vars(report.attempt.gate) if report.attempt else {"dag_id": None, "monitor_id": report.monitor_id}
    same = {"table_id": report.table.id, "partition_key": report.partition.key, **gate}
    conditions = [reports.c[name] == value for name, value in same.items()]
    later = load_headings(visit.connection, *conditions, reports.c.checked_at > report.checked_at, limit=1)
    return later[0].id if later else None
