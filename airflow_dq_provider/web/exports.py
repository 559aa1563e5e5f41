"""Health rankings and fixes as CSV."""

import csv
import io
from collections.abc import Iterable, Sequence
from functools import cache

from fastapi import APIRouter, Response

from airflow_dq_provider.model.health import DIMENSIONS, GROUPINGS, grade
from airflow_dq_provider.model.spreadsheets import as_cell
from airflow_dq_provider.store.health import ranked_rows
from airflow_dq_provider.web.pages.health import Selected, fixes_data, ranking
from airflow_dq_provider.web.visit import Data, Visit

router = APIRouter()
_MOST_FIXES = 1000


@router.get("/health.csv")
def export_ranking(visit: Visit, selection: Selected) -> Response:
    scores = ("bytes", "score", "grade", *DIMENSIONS)
    if selection.by != "table":
        groups = (row | row["dimensions"] for row in ranking(visit, selection)[0])
        return _download_records(f"health-by-{selection.by}", ("by", "name", "tables", *scores), groups)
    # There are thousands, so they go from the store's rows to cells, and each distinct text is looked at once.
    cell, count = cache(as_cell), len(DIMENSIONS)
    rows = (
        (
            cell(f"{database}.{name}"),
            cell(warehouse),
            *map(cell, rest[count:]),
            day,
            size,
            score,
            grade(score),
            *rest[:count],
        )
        for warehouse, database, name, day, size, score, *rest in ranked_rows(visit.connection, selection.ranking)
    )
    return _download("health-by-table", ("table", "warehouse", *GROUPINGS, "day", *scores), rows)


@router.get("/fixes.csv")
def export_fixes(visit: Visit, selection: Selected) -> Response:
    columns = ("table", "warehouse", "owner", "feature", "evidence", "fix", "points", "company_points")
    return _download_records("health-fixes", columns, fixes_data(visit, selection, _MOST_FIXES))


def _download_records(name: str, columns: Sequence[str], records: Iterable[Data]) -> Response:
    return _download(name, columns, ([as_cell(record[column]) for column in columns] for record in records))


def _download(name: str, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> Response:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows(rows)
    # Without the byte order mark, Excel does not read the file as UTF-8.
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(text.getvalue().encode("utf-8-sig"), media_type="text/csv", headers=headers)
