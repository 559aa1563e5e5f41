"""What Airflow reads about this provider."""

from typing import Any

SECTION = "data_quality"


def _option(description: str, default: str | None, kind: str = "string", **more: Any) -> dict[str, Any]:
    return {
        "description": description,
        "version_added": "0.1.0",
        "type": kind,
        "example": None,
        "default": default,
    } | more


OPTIONS = {
    "store_url": _option(
        "SQLAlchemy URL of the store. Workers on several machines need PostgreSQL or MySQL.",
        "sqlite:///{AIRFLOW_HOME}/dq.db",
        sensitive=True,
    ),
    "rules_folder": _option("The folder that holds rule files, dq.yaml and bindings.yaml.", None),
    "parallel_queries": _option("How many queries one monitor runs at once on its warehouse.", "2", "integer"),
    "lineage_listener": _option("Whether to record the lineage of every task's SQL.", "True", "boolean"),
}


def get_provider_info() -> dict[str, Any]:
    return {
        "package-name": "airflow-dq-provider",
        "name": "Data Quality",
        "description": "Data quality gates, column lineage and asset health.",
        "config": {SECTION: {"description": "Data quality gates, lineage and health.", "options": OPTIONS}},
        "extra-links": ["airflow_dq_provider.integration.web_link.ResultLink"],
        "cli": ["airflow_dq_provider.integration.airflow_cli.get_commands"],
    }
