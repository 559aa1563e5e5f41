"""The demo's pipeline: a day of flights goes through three layers, with a gate after each. Run it with `dq demo`."""

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG, chain

from airflow_dq_provider.operators import DataQualityOperator

LOAD_FLIGHTS = """
INSERT INTO ods_flights
SELECT carrier, flight, origin, dest, sched_dep_time, dep_time, dep_delay, distance, flight_date
FROM raw_flights
WHERE flight_date = '{{ ds }}'
"""
CLEAN_FLIGHTS = """
INSERT INTO dwd_flights
SELECT a.name, f.flight, f.origin, f.dest, f.dep_time IS NULL, f.dep_delay, f.distance, f.dt
FROM ods_flights AS f
LEFT JOIN dim_airlines AS a ON a.carrier = f.carrier
WHERE f.dt = '{{ ds }}'
"""
BUILD_REPORT = """
INSERT INTO ads_airline_report
SELECT airline, COUNT(*), SUM(is_cancelled), AVG(delay_minutes), dt
FROM dwd_flights
WHERE dt = '{{ ds }}'
GROUP BY airline, dt
"""


def write(task_id: str, table: str, insert: str) -> SQLExecuteQueryOperator:
    return SQLExecuteQueryOperator(
        task_id=task_id, conn_id="flights", sql=[f"DELETE FROM {table} WHERE dt = '{{{{ ds }}}}'", insert]
    )


with DAG("dq_demo_flights", doc_md=__doc__, default_args={"owner": "data-eng"}, tags={"data-quality", "demo"}) as dag:
    chain(
        write("load_flights", "ods_flights", LOAD_FLIGHTS),
        DataQualityOperator(task_id="check_ods", rules="ods_flights.yaml"),
        write("clean_flights", "dwd_flights", CLEAN_FLIGHTS),
        DataQualityOperator(task_id="check_dwd", rules="dwd_flights.yaml"),
        write("build_report", "ads_airline_report", BUILD_REPORT),
        DataQualityOperator(task_id="check_report", rules="ads_airline_report.yaml"),
    )
