"""The asset that a publishing gate updates, and what its events carry."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from airflow.sdk import Asset

if TYPE_CHECKING:
    from airflow_dq_provider.model.report import Report

_SCHEME = "data-quality"


def quality_asset(conn_id: str, table: str) -> Asset:
    """The asset to schedule a DAG on. It is updated when a gate with `publish=True` finds its partition clear."""
    table = table.strip().lower()
    uri = f"{_SCHEME}:///{quote(conn_id, safe='')}/{quote(table, safe='')}"
    # Airflow takes only ASCII in a name.
    return Asset(name=f"{_SCHEME}:{quote(conn_id)}/{quote(table)}", uri=uri)


def listed(outlets: Any) -> list[Any]:
    """A mapped task keeps its outlets as they were written."""
    return list(outlets) if isinstance(outlets, list | tuple | set) else [outlets] * bool(outlets)


def event_extra(reports: Sequence["Report"]) -> dict[str, Any]:
    """The latest partition, and under `partitions` all of them, as a task can emit only one event for an asset."""
    partitions = [
        {"partition": str(report.partition) or None, "scheduled_at": report.scheduled_at.isoformat()}
        for report in sorted(reports, key=lambda report: report.scheduled_at)
    ]
    return {**partitions[-1], "partitions": partitions}


def event_times(uri: str, extra: Mapping[str, Any]) -> list[datetime]:
    """The scheduled times in a gate's event, and none for any other. Raises ValueError for one made wrongly by hand."""
    if not uri.startswith(f"{_SCHEME}:"):
        return []
    entries = extra.get("partitions") or [extra]
    return [datetime.fromisoformat(str(entry["scheduled_at"])) for entry in entries if "scheduled_at" in entry]
