"""The Airflow DAG that scores the health of every table each night. See docs/health.md."""

from airflow_dq_provider.integration.health import health_dag

dag = health_dag()
