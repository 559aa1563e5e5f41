"""An Airflow DAG for each monitor that has a `schedule`. See docs/bindings.md."""

from airflow_dq_provider.integration.schedules import monitor_dags

globals().update(monitor_dags())
