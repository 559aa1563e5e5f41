"""Stopping a gate under a real scheduler ends its query on the server."""

import os
import signal
import uuid
from contextlib import closing

import pytest

from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.gate_states import held_partitions
from airflow_dq_provider.store.reports import load_reports
from tests.engines import make_engine
from tests.gates import empty_store_url
from tests.servers.airflow import Airflow

pytestmark = [pytest.mark.live, pytest.mark.engine]

# The rules are weak, so the error of a cancelled query would let the gate pass.
DAGS = """
from datetime import timedelta
from airflow.sdk import DAG
from airflow_dq_provider.operators import CustomSQLOperator

for name, options in (("cleared", {{}}), ("timed_out", dict(execution_timeout=timedelta(hours=1)))):
    with DAG(name):
        CustomSQLOperator(
            task_id="gate", conn_id="warehouse", table="{table}", partition="part=" + name, strength="weak", retries=0,
            sql=f"SELECT COUNT(*) AS {{name}}_{mark} FROM {table}, pg_sleep(seconds) WHERE part = '{{name}}'",
            expect="value = 1", **options,
        )
"""


def test_clearing_or_timing_out_a_gate_leaves_no_query_and_no_pass(tmp_path, request):
    postgres, mark = make_engine("postgres", request), uuid.uuid4().hex[:12]
    table = postgres.table({"part": "text", "seconds": "int"}, [("cleared", 900), ("timed_out", 900)])
    store_url = empty_store_url("postgres", request)
    environment = {
        "AIRFLOW_CONN_WAREHOUSE": postgres.url.replace("postgresql:", "postgres:"),
        "AIRFLOW__DATA_QUALITY__STORE_URL": store_url,
        "AIRFLOW__WORKERS__MIN_HEARTBEAT_INTERVAL": "1",
    }
    airflow = Airflow(tmp_path, env=environment)
    airflow.add_dag("slow", DAGS.format(table=table, mark=mark))

    def queries(name):
        running = "SELECT pid, query FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        return [pid for pid, query in postgres.rows(running) if f"{name}_{mark}" in query]

    with airflow.live() as cluster:
        cluster.wait_for_dags("cleared", "timed_out")
        timed_out, cleared = cluster.trigger("timed_out"), cluster.trigger("cleared")
        cluster.wait_for(lambda: queries("timed_out") and queries("cleared"), "both queries")

        # A short limit could run out before the query began, so the alarm that Airflow has set is rung early.
        os.kill(cluster.api("GET", f"{timed_out.path}/taskInstances/gate")["pid"], signal.SIGALRM)
        postgres.run(f"UPDATE {table} SET seconds = 0 WHERE part = 'cleared'")
        cleared.clear("gate")
        cluster.wait_for(lambda: cleared.tries()["gate"] == 2, "the second try")
        assert cleared.wait() == "success", cleared.log("gate")
        assert timed_out.wait() == "failed", timed_out.log("gate")
        assert "AirflowTaskTimeout" in timed_out.log("gate")
        cluster.wait_for(lambda: queries("cleared") == queries("timed_out") == [], "both queries to end")
        cluster.wait_for(lambda: "its queries were cancelled" in cleared.log("gate", attempt=1), "the first try's end")

    with closing(Store(store_url)) as store, store.read() as connection:
        reports = load_reports(connection, limit=10)
        assert [(report.attempt.gate.dag_id, report.attempt.try_number, report.status) for report in reports] == [
            ("cleared", 2, "pass")
        ]
        assert [(str(state.partition), state.standing()) for state in held_partitions(connection)] == [
            ("part=timed_out", "pending")
        ]
