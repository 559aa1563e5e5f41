"""The list of tables, and one table's page."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Annotated, Literal

from fastapi import Query, Request

from airflow_dq_provider.model.result import Status
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.store.alerts import destinations_told
from airflow_dq_provider.store.browsing import (
    Condition,
    Heading,
    load_headings,
    load_rule_results,
    may_read,
    rule_statuses,
    search_tables,
    table_spellings,
    touched_by_others,
    was_checked,
)
from airflow_dq_provider.store.gate_states import held_partitions
from airflow_dq_provider.store.health import latest_day, scores_and_owners
from airflow_dq_provider.store.result_tables import reports, tables
from airflow_dq_provider.store.standings import is_readable, last_words, load_standings
from airflow_dq_provider.web.pages.grid import status_grid, subject_time
from airflow_dq_provider.web.pages.health import table_health_data
from airflow_dq_provider.web.pages.partitions import state_data
from airflow_dq_provider.web.visit import Data, Id, Page, PageNumber, Reading, Text, Visit, table_data

_MOST_REPORTS = 750
_MOST_POINTS = 90
_MOST_HELD = 5
_POINT = ("status", "value", "rows", "baseline", "bounds", "conditions")


def tables_page(
    visit: Visit, q: Text = "", show: Literal["", "held", "checked", "unchecked"] = "", page: PageNumber = 1
) -> Data:
    connection, paging = visit.connection, Page(page)
    conditions: list[Condition] = []
    if show == "held":
        held = {state.table.id for state in held_partitions(connection) if is_readable(state, visit.readable)}
        conditions.append(tables.c.id.in_(held))
    elif show:
        conditions.append(was_checked() if show == "checked" else ~was_checked())
    found, total = search_tables(connection, q.strip(), *conditions, limit=paging.size, offset=paging.offset)
    scores = scores_and_owners(connection, [table.id for table in found])
    rows = [
        table_data(table)
        | {
            "status": standing.status,
            "checked_at": standing.checked_at,
            "held": len(standing.held),
            **scores.get(table.id, {"score": None, "owner": None, "scored_on": None}),
        }
        for table, standing in load_standings(connection, found, visit.readable).items()
    ]
    return {"tables": rows, "health_day": latest_day(connection), "paging": paging.describe(total)}


def table_page(
    request: Request, visit: Visit, table_id: Id, days: Annotated[int, Query(ge=1, le=90)] = 30, page: PageNumber = 1
) -> Data:
    connection, table = visit.connection, visit.table(table_id)
    standing = load_standings(connection, [table], visit.readable)[table]
    history: list[Heading] = []
    if standing.latest:
        recent = (
            reports.c.table_id == table_id,
            reports.c.scheduled_at > standing.latest[0].scheduled_at - timedelta(days),
        )
        history = load_headings(
            connection, *recent, may_read(visit.readable), by=reports.c.scheduled_at, limit=_MOST_REPORTS
        )
    # The oldest days of a history that was cut short would look unchecked.
    covered = (history[0].scheduled_at - history[-1].scheduled_at).days if len(history) == _MOST_REPORTS else days
    is_of_others = not history and touched_by_others(connection, [table_id], visit.readable)
    conn_ids = {heading.conn_id for heading in history if heading.conn_id}
    spellings = {str(table), *table_spellings(connection, [heading.id for heading in standing.latest])}
    monitors = [] if is_of_others else request.app.state.monitors.of(spellings, conn_ids)
    by_cycle = last_words(history, lambda heading: heading.cycle)
    late = {entry.state.partition.key: entry for entry in standing.late}
    held = {state.partition.key: state for state in [*standing.held, *(entry.state for entry in standing.late)]}
    return {
        **table_data(table),
        "status": standing.status,
        "checked_at": standing.checked_at,
        "held": [state_data(visit, held[key], late.get(key)) for key in list(held)[:_MOST_HELD]],
        "held_count": len(held),
        "days": days,
        "grid": status_grid(by_cycle, standing, max(1, min(days, covered))),
        **_rules(visit, monitors, standing.latest, by_cycle, Page(page, 8)),
        "monitors": [
            {"origin": request.app.state.monitors.origin(monitor), "partition": monitor.partition.text}
            for monitor in monitors
        ],
        "rules_notice": request.app.state.monitors.notice,
        "subscriptions": _subscriptions(visit, monitors, history),
        "health": table_health_data(visit, table),
    }


def _rules(
    visit: Reading, monitors: Sequence[Monitor], latest: Sequence[Heading], history: Sequence[Heading], paging: Page
) -> Data:
    """The rules of the table's files, and those that operators checked last. The worst come first."""
    declared = {str(rule.name): rule for monitor in monitors for rule in monitor.rules}
    statuses = rule_statuses(visit.connection, [heading.id for heading in latest])
    names = sorted(dict.fromkeys([*declared, *statuses]), key=lambda name: -statuses.get(name, Status.PASS).severity)
    rules = []
    for name, found in load_rule_results(visit.connection, history, paging.of(names), _MOST_POINTS).items():
        rule, last = declared.get(name), next((result for _, result in found), None)
        entry: Data = {
            "rule": name,
            "check": None,
            "strength": None,
            "description": None,
            "enabled": not rule or rule.enabled,
            "status": statuses.get(name, "unchecked"),
        }
        if source := rule or last:
            entry |= {"check": source.check, "strength": source.strength, "description": source.description}
        conditions = {level: condition.text for level, condition in rule.conditions.items()} if rule else None
        points: list[Data] = [
            {"report_id": heading.id, "at": subject_time(heading), "partition": heading.partition}
            | {field: getattr(result, field) for field in _POINT}
            for heading, result in reversed(found)
        ]
        rules.append(
            entry
            | {
                "conditions": conditions or (last.conditions if last else {}),
                "message": last and last.message,
                "history": sorted(points, key=lambda point: point["at"]),
            }
        )
    return {"rules": rules, "paging": paging.describe(len(names))}


def _subscriptions(visit: Reading, monitors: Sequence[Monitor], history: Sequence[Heading]) -> list[Data]:
    """Those of its files, then wherever else its alerts have gone, for which `when` is not known."""
    declared = [
        {"channel": asker.channel, "conn_id": asker.conn_id, "recipients": asker.to, "when": sorted(asker.when)}
        for monitor in monitors
        for asker in monitor.notify
    ]
    known = {(entry["channel"], entry["conn_id"]) for entry in declared}
    told = destinations_told(visit.connection, [heading.id for heading in history])
    return declared + [vars(place) | {"when": None} for place in told if (place.channel, place.conn_id) not in known]
