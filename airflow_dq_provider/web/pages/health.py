"""Health: rankings, trends and fixes, and one table's features."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Literal

from fastapi import Depends, HTTPException

from airflow_dq_provider.model.health import COMPANY, DIMENSIONS, GROUPINGS, Scores
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store import health
from airflow_dq_provider.store.health import TABLE_ORDERS, Group, Ranking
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
        self.by = "table" if group else by
        self.ranking = Ranking(q.strip(), self.group, sort.removeprefix("-"), descending=sort.startswith("-"))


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
        "fixes": fixes_data(visit, selection, 8),
        "problems": list(map(str, health.load_problems(visit.connection))),
    }


def ranking(visit: Reading, selection: Selection, limit: int | None = None, offset: int = 0) -> tuple[list[Data], int]:
    if selection.by != "table":
        groups, total = health.rank_groups(
            visit.connection, selection.by, search=selection.ranking.search, limit=limit, offset=offset
        )
        return [group.to_dict() for group in groups], total
    tables, total = health.rank_tables(visit.connection, selection.ranking, limit=limit, offset=offset)
    return [scored.to_dict() | {"table_id": scored.table.id} for scored in tables], total


def fixes_data(visit: Reading, selection: Selection, limit: int) -> list[Data]:
    return [
        fix.to_dict() | {"table_id": fix.table.id} | _withheld(visit, fix.feature, fix.dag_ids)
        for fix in health.most_valuable_fixes(visit.connection, limit, group=selection.group)
    ]


def group_summary(visit: Reading, group: Group) -> Data | None:
    """The latest scores with their trend. None until the first run."""
    trend = health.group_trend(visit.connection, group)
    if not trend:
        return None
    day = max(trend)
    return trend[day].to_dict() | {"day": day} | _history(visit, trend)


def table_health_data(visit: Reading, table: Table) -> Data | None:
    scored = health.table_health(visit.connection, table)
    if scored is None:
        return None
    features = {name: one._asdict() | _withheld(visit, name, scored.dag_ids) for name, one in scored.features.items()}
    return scored.to_dict() | {"features": features} | _history(visit, health.table_trend(visit.connection, table))


def _history(visit: Reading, trend: Mapping[str, Scores]) -> Data:
    return {
        "trend": [{"day": day, **scores.to_dict()} for day, scores in trend.items()],
        "latest_day": health.latest_day(visit.connection),
        "stopped_since": health.stopped_since(visit.connection),
    }


def _withheld(visit: Reading, feature: str, dag_ids: Iterable[str]) -> Data:
    return _WITHHELD if feature in _FROM_DAGS and not all(map(visit.visitor.may_read, dag_ids)) else {}
