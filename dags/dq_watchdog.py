"""The Airflow DAG that alerts on missed deadlines and sends undelivered alerts. See docs/deadlines.md."""

from airflow_dq_provider.integration.watchdog import watchdog_dag

dag = watchdog_dag()
