"""The watchdog DAG: missed deadlines, and the alerts that gates could not deliver."""

from datetime import timedelta
from typing import Any

from airflow.sdk import DAG, task


def watchdog_dag(dag_id: str = "dq_watchdog", **options: Any) -> DAG:
    """`options` go to `DAG`."""
    usual: dict[str, Any] = {
        "schedule": "*/5 * * * *",
        "catchup": False,
        "max_active_runs": 1,
        "description": "Alerts on missed deadlines, and sends undelivered alerts",
        "tags": {"data-quality"},
    }

    # With one run at a time, a run that hung would silence all later ones.
    @task(retries=0, execution_timeout=timedelta(minutes=15), priority_weight=1000)
    def watch() -> None:
        from airflow_dq_provider.integration.watchdog_task import run_watchdog

        run_watchdog()

    with DAG(dag_id, **usual | options) as dag:
        watch()
    return dag
