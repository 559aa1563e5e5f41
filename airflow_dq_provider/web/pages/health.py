"""Health: rankings, trends and fixes, and one table's features."""

from typing import Annotated, Literal

from fastapi import Depends, HTTPException

from airflow_dq_provider.model.health import COMPANY, DIMENSIONS, GROUPINGS
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store import health
from airflow_dq_provider.store.browsing import touched_by_others
from airflow_dq_provider.store.health import TABLE_ORDERS, Group
from airflow_dq_provider.web.visit import Data, Page, PageNumber, Reading, Text, Visit

# Their evidence and fixes quote tasks and results.
_FROM_DAGS = {*DIMENSIONS["compute"], *DIMENSIONS["quality"]}
_WITHHELD = {"evidence": "Comes from a DAG that you may not read.", "fix": None}


class Selection:
    """The parameters that the page and its exports share."""

    def __init__(
        self,
        by: Literal["table", "owner", "team", "business_unit", "department"] = "table",
        q: Text = "",
        group: Text = "",
        name: Text = "",
        sort: Text = "score",
    ) -> None:
        if group not in {"", *GROUPINGS}:
            raise HTTPException(400, f"group must be one of {', '.join(GROUPINGS)}.")
        if sort.removeprefix("-") not in TABLE_ORDERS:
            raise HTTPException(400, f"sort must be one of {', '.join(TABLE_ORDERS)}, with '-' for descending.")
        self.group: Group = (group, name) if group else (COMPANY, COMPANY)
        self.by, self.search, self.sort = "table" if group else by, q.strip(), sort


Selected = Annotated[Selection, Depends()]


def health_page(visit: Visit, selection: Selected, page: PageNumber = 1) -> Data:
    paging = Page(page, 25)
    rows, total = ranking(visit, selection, paging.size, paging.offset)
    return {
        "by": selection.by,
        "group": dict(zip(("by", "name"), selection.group, strict=True)),
        "summary": group_summary(visit, selection.group),
        "ranking": rows,
        "paging": paging.describe(total),
        "fixes": best_fixes(visit, selection, 8),
        "problems": list(map(str, health.load_problems(visit.connection))),
    }


def ranking(visit: Reading, selection: Selection, limit: int | None = None, offset: int = 0) -> tuple[list[Data], int]:
    if selection.by != "table":
        groups, total = health.rank_groups(
            visit.connection, selection.by, search=selection.search, limit=limit, offset=offset
        )
        return [group.to_dict() for group in groups], total
    tables, total = health.rank_tables(
        visit.connection,
        search=selection.search,
        group=selection.group,
        order=selection.sort.removeprefix("-"),
        descending=selection.sort.startswith("-"),
        limit=limit,
        offset=offset,
    )
    return [scored.to_dict() | {"table_id": scored.table.id} for scored in tables], total


def best_fixes(visit: Reading, selection: Selection, limit: int) -> list[Data]:
    fixes = health.most_valuable_fixes(visit.connection, limit, group=selection.group)
    of_others = touched_by_others(visit.connection, {fix.table.id for fix in fixes}, visit.readable)
    return [
        fix.to_dict()
        | {"table_id": fix.table.id}
        | (_WITHHELD if fix.table.id in of_others and fix.feature in _FROM_DAGS else {})
        for fix in fixes
    ]


def group_summary(visit: Reading, group: Group) -> Data | None:
    """The latest scores with their trend. None until the first run."""
    trend = health.group_trend(visit.connection, group)
    if not trend:
        return None
    day = max(trend)
    return trend[day].to_dict() | {
        "day": day,
        "trend": [{"day": day, **scores.to_dict()} for day, scores in trend.items()],
    }


def table_health_data(visit: Reading, table: Table, is_of_others: bool) -> Data | None:
    scored = health.table_health(visit.connection, table)
    if scored is None:
        return None
    features = {
        name: feature._asdict() | (_WITHHELD if is_of_others and name in _FROM_DAGS else {})
        for name, feature in scored.features.items()
    }
    trend = [{"day": day, **scores.to_dict()} for day, scores in health.table_trend(visit.connection, table).items()]
    return scored.to_dict() | {"features": features, "trend": trend}
