"""The nightly health DAG."""

from typing import Any

from airflow.sdk import DAG, get_current_context, task


def health_dag(dag_id: str = "dq_health", *, rules: str | None = None, **options: Any) -> DAG:
    """`rules` is a folder or a file (default: `[data_quality] rules_folder`). `options` go to `DAG`."""
    usual: dict[str, Any] = {
        "schedule": "0 2 * * *",
        "catchup": False,
        "max_active_runs": 1,
        "description": "Scores the health of every table, and sends a digest",
        "tags": {"data-quality"},
    }

    @task
    def find_databases() -> list[dict[str, Any]]:
        from airflow_dq_provider.integration import health_tasks

        return health_tasks.find_databases(rules, get_current_context())

    @task(map_index_template="{{ database }}")
    def collect(target: dict[str, Any]) -> dict[str, Any]:
        from airflow_dq_provider.integration import health_tasks

        return health_tasks.collect_database(rules, target, get_current_context())

    # The other databases are scored even if one's task dies.
    @task(trigger_rule="all_done")
    def score(targets: Any, collected: Any) -> dict[str, Any]:
        from airflow_dq_provider.integration import health_tasks

        return health_tasks.score_and_tell(rules, targets, collected, get_current_context())

    with DAG(dag_id, **usual | options) as dag:
        targets = find_databases()
        score(targets, collect.expand(target=targets))
    return dag
