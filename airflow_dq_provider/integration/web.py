"""What the plugin tells Airflow about the pages. Every task imports this, so the app is built on the first request."""

from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from airflow_dq_provider.web.addresses import ROUTE

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send


def _icon(colour: str) -> str:
    return "data:image/svg+xml," + quote(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" fill="none" stroke="{colour}" stroke-width="2" '
        'stroke-linecap="round" stroke-linejoin="round"><path d="M12 2.5 20 6v6c0 4.5-3 7.8-8 9.5-5-1.7-8-5-8-9.5V6z"/>'
        '<path d="m8.5 12 2.5 2.5 4.5-5"/></svg>'
    )


@cache
def _build_app() -> "ASGIApp":
    from airflow_dq_provider import settings
    from airflow_dq_provider.store.database import Store
    from airflow_dq_provider.web.app import create_app

    return create_app(Store(settings.store_url()), settings.rules_folder())


class _LazyApp:
    def __init__(self) -> None:
        self._app: ASGIApp | None = None

    async def __call__(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        if self._app is None:
            from starlette.concurrency import run_in_threadpool

            # Off the event loop, which also serves running tasks.
            self._app = await run_in_threadpool(_build_app)
        await self._app(scope, receive, send)


def fastapi_apps() -> list[Any]:
    return [{"name": "Data Quality", "url_prefix": f"/{ROUTE}", "app": _LazyApp()}]


def external_views() -> list[Any]:
    return [
        {
            "name": "Quality",  # Airflow cuts a longer label short
            "destination": "nav",
            "nav_top_level": True,
            "url_route": ROUTE,
            # With no leading slash, it follows a base-URL prefix.
            "href": f"{ROUTE}/",
            "icon": _icon("#7f93b0"),  # also shows on the dark ground of the chosen item
            "icon_dark_mode": _icon("#c5d0de"),
        }
    ]
