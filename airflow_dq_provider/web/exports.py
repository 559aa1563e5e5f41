"""Health rankings and fixes as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from fastapi import APIRouter, Response

from airflow_dq_provider.model.health import DIMENSIONS, GROUPINGS
from airflow_dq_provider.web.pages.health import Selected, fixes_data, ranking
from airflow_dq_provider.web.visit import Data, Visit

router = APIRouter()
_MOST_FIXES = 1000
# Where a spreadsheet could start a formula. Some locales split cells at a semicolon, whatever the quotes say.
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])")


@router.get("/health.csv")
def export_ranking(visit: Visit, selection: Selected) -> Response:
    identity = ("table", "warehouse", *GROUPINGS, "day") if selection.by == "table" else ("by", "name", "tables")
    rows = (row | row["dimensions"] for row in ranking(visit, selection)[0])
    return _download(f"health-by-{selection.by}", (*identity, "bytes", "score", "grade", *DIMENSIONS), rows)


@router.get("/fixes.csv")
def export_fixes(visit: Visit, selection: Selected) -> Response:
    columns = ("table", "warehouse", "owner", "feature", "evidence", "fix", "points", "company_points")
    return _download("health-fixes", columns, fixes_data(visit, selection, _MOST_FIXES))


def as_cell(value: object) -> object:
    return _FORMULA_START.sub(r"\1'", value) if isinstance(value, str) else value


def _download(name: str, columns: Sequence[str], rows: Iterable[Data]) -> Response:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([as_cell(row[column]) for column in columns] for row in rows)
    # Without the byte order mark, Excel does not read the file as UTF-8.
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(text.getvalue().encode("utf-8-sig"), media_type="text/csv", headers=headers)
