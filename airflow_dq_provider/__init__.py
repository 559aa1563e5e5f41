"""Data quality gates, column lineage and asset health for Apache Airflow 3."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from airflow_dq_provider.api import run_checks

__all__ = ["run_checks"]


def __getattr__(name: str) -> Any:
    # Lazy, because Airflow imports this package in every task and every DAG parse.
    if name == "run_checks":
        from airflow_dq_provider.api import run_checks

        return run_checks
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
