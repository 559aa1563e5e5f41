"""Lists of reports: all of them, and those of one task."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from typing import Annotated, Literal

from fastapi import Query

from airflow_dq_provider.model.result import Result, Status
from airflow_dq_provider.store.browsing import (
    Condition,
    Heading,
    load_findings,
    load_headings,
    may_read,
    of_tables_named,
    tables_by_id,
)
from airflow_dq_provider.store.result_tables import reports
from airflow_dq_provider.store.standings import last_words
from airflow_dq_provider.web.visit import Data, Page, PageNumber, Reading, Text, Visit, table_data

IS_PROBLEM = reports.c.status.in_([Status.RED.value, Status.ERROR.value, Status.ORANGE.value])
_STATUS_FILTERS: dict[str, Condition] = {
    "problems": IS_PROBLEM,
    # Nearly every report passes, so this must not tempt the planner to walk the index of statuses.
    "pass": reports.c.status.not_in([status.value for status in Status if status is not Status.PASS]),
}
_FINDINGS_SHOWN = 2
_MOST_IN_RUN, _BLOCKING_SHOWN = 1000, 10


def results_page(
    visit: Visit,
    q: Text = "",
    status: Literal["", "problems", "red", "error", "orange", "no_baseline", "pass"] = "",
    dag_id: Text = "",
    table_id: Text = "",
    until: date | Literal[""] = "",
    page: PageNumber = 1,
) -> Data:
    conditions = [
        column == value for column, value in [(reports.c.dag_id, dag_id), (reports.c.table_id, table_id)] if value
    ]
    if q.strip():
        conditions.append(of_tables_named(visit.connection, q.strip()))
    if status:
        conditions.append(_STATUS_FILTERS.get(status, reports.c.status == status))
    if until:
        conditions.append(reports.c.checked_at <= datetime.combine(until, time.max, UTC))
    return list_reports(visit, Page(page), *conditions) | {
        "of": table_data(visit.table(table_id)) if table_id else None
    }


def task_page(
    visit: Visit,
    dag_id: Text,
    run_id: Text,
    task_id: Text,
    map_index: Annotated[int, Query(ge=-1, lt=2**31)] = -1,
    page: PageNumber = 1,
) -> Data:
    """Every try's reports. A try has several when its run names several partitions."""
    task = {"dag_id": dag_id, "run_id": run_id, "task_id": task_id, "map_index": map_index}
    own = list_reports(visit, Page(page), *(reports.c[name] == value for name, value in task.items()))
    return own | {"task": task, "blocking_in_run": [] if own["reports"] else _blocking_in_run(visit, dag_id, run_id)}


def only_report(data: Data) -> str | None:
    """The newest report of a task that checked one partition."""
    found = data["reports"]
    is_one = data["paging"]["page"] == 1 and len({(report["table_id"], report["partition"]) for report in found}) == 1
    return str(found[0]["id"]) if is_one else None


def _blocking_in_run(visit: Reading, dag_id: str, run_id: str) -> list[Data]:
    """What may have kept a gate from running."""
    of_run = reports.c.dag_id == dag_id, reports.c.run_id == run_id
    found = load_headings(visit.connection, may_read(visit.readable), *of_run, limit=_MOST_IN_RUN)
    blocking = [it for it in last_words(found, lambda heading: heading.partition) if it.blocked and not it.released]
    return describe_reports(visit, blocking[:_BLOCKING_SHOWN])


def list_reports(visit: Reading, page: Page, *conditions: Condition) -> Data:
    found = load_headings(
        visit.connection, may_read(visit.readable), *conditions, limit=page.size + 1, offset=page.offset
    )
    return {
        "reports": describe_reports(visit, found[: page.size]),
        "paging": page.describe(has_next=len(found) > page.size),
    }


def describe_reports(visit: Reading, headings: Sequence[Heading]) -> list[Data]:
    tables = tables_by_id(visit.connection, {heading.table_id for heading in headings})
    findings = load_findings(visit.connection, [heading.id for heading in headings], _FINDINGS_SHOWN)
    return [
        heading._asdict() | table_data(tables[heading.table_id]) | findings_data(*findings.get(heading.id, ([], 0)))
        for heading in headings
    ]


def findings_data(results: Sequence[Result], unlisted: int) -> Data:
    listed = [{"rule": result.rule, "status": result.status.value, "message": result.message} for result in results]
    return {"findings": listed, "more_findings": unlisted}
