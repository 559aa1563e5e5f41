"""The demo's consumer: another team's DAG, which waits until the tables that it reads are clear."""

from datetime import timedelta

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG

from airflow_dq_provider.sensors import QualityGateSensor

BUILD_BOARD = """
INSERT INTO ads_airport_board
SELECT origin, SUM(1 - is_cancelled), MAX(delay_minutes), dt
FROM dwd_flights
WHERE dt = '{{ ds }}'
GROUP BY origin, dt
"""

with DAG(
    "dq_demo_airports", doc_md=__doc__, default_args={"owner": "airport-ops"}, tags={"data-quality", "demo"}
) as dag:
    wait = QualityGateSensor(
        task_id="wait_for_inputs", inputs_of="build_board", poke_interval=2, timeout=timedelta(hours=12)
    )
    wait >> SQLExecuteQueryOperator(
        task_id="build_board",
        conn_id="flights",
        sql=["DELETE FROM ads_airport_board WHERE dt = '{{ ds }}'", BUILD_BOARD],
    )
