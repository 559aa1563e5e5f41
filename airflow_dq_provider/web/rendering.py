"""Turning a page's values into HTML."""

import json
import math
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse
from markupsafe import Markup

from airflow_dq_provider.model import health
from airflow_dq_provider.model.table import digest
from airflow_dq_provider.model.values import counted, display, display_bytes
from airflow_dq_provider.store.releases import MAX_REASON_LENGTH
from airflow_dq_provider.web.addresses import ROUTE, frames_any_page, task_instance_path, with_query
from airflow_dq_provider.web.drawing.charts import rule_chart, trend_chart
from airflow_dq_provider.web.drawing.graph import lay_out
from airflow_dq_provider.web.visit import Data

STATIC = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
_STATIC_VERSION = digest(*(path.read_text("utf-8") for path in sorted(STATIC.values())))[:8]
_FRAMES_ANY_PAGE = frames_any_page()


class Links:
    """Built from the request, so that they hold any base-URL prefix."""

    def __init__(self, request: Request) -> None:
        self._root: str = request.scope["root_path"]
        self._path = quote(request.scope["path"].removeprefix(f"{self._root}/"))
        self.query = dict(request.query_params)

    def page(self, path: str = "", /, **parameters: object) -> str:
        return with_query(f"{self._root}/{path}", **parameters)

    def static(self, name: str) -> str:
        return self.page(f"static/{name}", v=_STATIC_VERSION)

    def changed(self, /, **parameters: object) -> str:
        """This page with other parameters, from its first page unless they say otherwise."""
        return self.page(self._path, **self.query | {"page": None} | parameters)

    def keeping_query(self, path: str) -> str:
        return self.page(path, **self.query)

    @property
    def here(self) -> str:
        return self.keeping_query(self._path)

    @property
    def as_json(self) -> str:
        return self.keeping_query(f"api/{self._path}")

    def airflow(self, path: str) -> str:
        return f"{self._root.removesuffix(f'/{ROUTE}')}/{path}"

    @property
    def framed(self) -> str:
        return self.airflow(f"plugin/{ROUTE}{self.here if _FRAMES_ANY_PAGE else ''}")

    def task(self, dag_id: str, run_id: str, task_id: str, map_index: int) -> str:
        return self.airflow(task_instance_path(dag_id, run_id, task_id, map_index))


def render(request: Request, template: str, data: Data, status: int = 200) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(data, links=Links(request)), status)


def _moment(value: datetime | str) -> Markup:
    """In UTC. The page's script shows it in the zone chosen in Airflow."""
    time = (datetime.fromisoformat(value) if isinstance(value, str) else value).astimezone(UTC)
    return Markup('<time datetime="{}">{:%Y-%m-%d %H:%M} UTC</time>').format(time.isoformat(timespec="seconds"), time)


def _shown(value: object) -> str:
    """Any JSON value, for people."""
    if isinstance(value, bool | dict | list | tuple) or (isinstance(value, float) and not math.isfinite(value)):
        return json.dumps(value, ensure_ascii=False)
    return display(value) if isinstance(value, int | float) else "NULL" if value is None else str(value)


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    "moment": _moment,
    "size": display_bytes,
    "shown": _shown,
    "grade": health.grade,
    "score": health.display_score,
    "words": lambda name: name.replace("_", " ").capitalize().replace(" sla", " SLA"),
    "plural": counted,
}
_TEMPLATES.tests["filled_in"] = lambda name, rows: any(row.get(name) is not None for row in rows)
_TEMPLATES.globals |= {
    "rule_chart": rule_chart,
    "trend_chart": trend_chart,
    "lay_out": lay_out,
    "DIMENSIONS": health.DIMENSIONS,
    "GROUPINGS": health.GROUPINGS,
    "MAX_REASON_LENGTH": MAX_REASON_LENGTH,
}
