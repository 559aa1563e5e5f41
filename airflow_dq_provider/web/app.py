"""The routes. Each page is served as HTML at its path, and as JSON under /api."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, RedirectResponse
from pydantic_core import to_json
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException as AnyHTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from airflow_dq_provider.model.errors import DataQualityError, StoreError
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.web import exports, releasing
from airflow_dq_provider.web.access import signed_in
from airflow_dq_provider.web.addresses import with_query
from airflow_dq_provider.web.monitors import Monitors
from airflow_dq_provider.web.pages.health import health_page
from airflow_dq_provider.web.pages.lineage import lineage_page
from airflow_dq_provider.web.pages.overview import overview_page
from airflow_dq_provider.web.pages.partitions import partition_page
from airflow_dq_provider.web.pages.reports import only_report, results_page, task_page
from airflow_dq_provider.web.pages.result import result_page
from airflow_dq_provider.web.pages.tables import table_page, tables_page
from airflow_dq_provider.web.rendering import STATIC, Links, render
from airflow_dq_provider.web.visit import Data, take_turn

PAGES: dict[str, tuple[str, Callable[..., Data]]] = {
    "/": ("overview", overview_page),
    "/results": ("results", results_page),
    "/results/{report_id}": ("result", result_page),
    "/task": ("task", task_page),
    "/tables": ("tables", tables_page),
    "/tables/{table_id}": ("table", table_page),
    "/tables/{table_id}/partition": ("partition", partition_page),
    "/tables/{table_id}/lineage": ("lineage", lineage_page),
    "/health": ("health", health_page),
}
_REQUESTS_AT_ONCE = 4
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(store: Store, rules_folder: Path | None) -> FastAPI:
    app = FastAPI(openapi_url=None, dependencies=[Depends(signed_in), Depends(take_turn)])
    app.state.store = store
    app.state.turns = asyncio.Semaphore(_REQUESTS_AT_ONCE)
    app.state.monitors = Monitors(rules_folder)
    app.state.monitors.refresh_soon()
    for path, (template, build) in PAGES.items():
        _add_page(app, path, template, build)
    app.include_router(exports.router)
    app.include_router(releasing.router)
    app.get("/static/{name}")(_static_file)
    for kind in (AnyHTTPException, RequestValidationError, DataQualityError):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(_with_headers)
    return app


def _add_page(app: FastAPI, path: str, template: str, build: Callable[..., Data]) -> None:
    @app.get(path)
    def as_html(request: Request, data: Annotated[Data, Depends(build)]) -> Response:
        if build is task_page and (report_id := only_report(data)):
            return RedirectResponse(Links(request).page(f"results/{report_id}"), 303)
        return render(request, template, data)

    @app.get(f"/api{path}")
    def as_json(data: Annotated[Data, Depends(build)]) -> Response:
        return _json(data)


def _static_file(name: str) -> Response:
    if name not in STATIC:
        raise HTTPException(404)
    # The address changes with the content.
    return FileResponse(STATIC[name], headers={"Cache-Control": "private, max-age=604800"})


def _json(data: Any, status: int = 200) -> Response:
    return Response(to_json(data, inf_nan_mode="strings"), status, media_type="application/json")


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, AnyHTTPException):
        status, detail = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        status, detail = 400, "; ".join(f"{entry['loc'][-1]}: {entry['msg']}" for entry in error.errors())
    else:
        status, detail = 503 if isinstance(error, StoreError) else 400, str(error)
    links = Links(request)
    if links.here.startswith(links.page("api/")) or "text/html" not in request.headers.get("Accept", ""):
        return _json({"detail": detail}, status)
    # Airflow answers 403 to a token that it can no longer verify, as after a change of its key.
    if status == 401 or detail == "Invalid JWT token":
        return RedirectResponse(with_query(links.airflow("api/v2/auth/login"), next=links.here), 303)
    return render(request, "error", {"status": status, "detail": detail}, status)


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await app(scope, receive, send_with_headers)

    return serve
