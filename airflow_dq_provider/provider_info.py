"""What Airflow reads about this provider."""

from typing import Any


def get_provider_info() -> dict[str, Any]:
    return {
        "package-name": "airflow-dq-provider",
        "name": "Data Quality",
        "description": "Data quality gates, column lineage and asset health.",
    }
