"""What needs attention now."""

from datetime import UTC, datetime, timedelta

from airflow_dq_provider.model.gate_state import PartitionState, Standing
from airflow_dq_provider.model.health import COMPANY
from airflow_dq_provider.store.browsing import load_findings, load_headings, may_read
from airflow_dq_provider.store.gate_states import held_partitions
from airflow_dq_provider.store.standings import is_readable, last_watched, last_words, readable_lateness
from airflow_dq_provider.web.pages.health import group_summary
from airflow_dq_provider.web.pages.partitions import state_data
from airflow_dq_provider.web.pages.reports import IS_PROBLEM, describe_reports, findings_data
from airflow_dq_provider.web.visit import Data, Page, PageNumber, Reading, Visit

_RECENT = 8
_WATCH_LASTS = timedelta(hours=1)


def overview_page(visit: Visit, page: PageNumber = 1) -> Data:
    late = readable_lateness(visit.connection, visit.readable)
    dues = {(entry.state.table, entry.state.partition.key): entry for entry in late}
    held = [state for state in held_partitions(visit.connection) if is_readable(state, visit.readable)]
    blocked = [state for state in held if state.standing() is Standing.BLOCKED]
    ordered = {
        (state.table, state.partition.key): state for state in [*blocked, *(entry.state for entry in late), *held]
    }
    paging = Page(page, 15)
    shown = paging.of(list(ordered.items()))
    attention = [
        state_data(visit, state, dues.get(place)) | {"report_id": _blocking_report(visit, state)}
        for place, state in shown
    ]
    findings = load_findings(visit.connection, [row["report_id"] for row in attention if row["report_id"]], 1)
    newest = load_headings(visit.connection, may_read(visit.readable), limit=1)
    watched = last_watched(visit.connection)
    return {
        "counts": {"blocked": len(blocked), "late": len(late), "pending": len(held) - len(blocked)},
        "attention": [row | findings_data(*findings.get(row["report_id"] or "", ([], 0))) for row in attention],
        "paging": paging.describe(len(ordered)),
        "last_checked_at": newest[0].checked_at if newest else None,
        "deadlines": {
            "watched_until": watched,
            "is_current": bool(watched and datetime.now(UTC) - watched < _WATCH_LASTS),
        },
        "reads_every_dag": visit.readable is None,
        "recent": _recent_problems(visit),
        "health": group_summary(visit, (COMPANY, COMPANY)),
    }


def _recent_problems(visit: Reading) -> list[Data]:
    """A gate that was retried or resumed is listed once for its cycle."""
    found = load_headings(visit.connection, may_read(visit.readable), IS_PROBLEM, limit=_RECENT * 10)
    return describe_reports(visit, last_words(found, lambda heading: heading.cycle)[:_RECENT])


def _blocking_report(visit: Reading, state: PartitionState) -> str | None:
    blocking = (gate for gate in state.holding if gate.rules and visit.visitor.may_read(gate.gate.dag_id))
    return next((gate.report_id for gate in blocking if gate.report_id), None)
