from contextlib import closing

import pytest

from airflow_dq_provider.api import open_store
from airflow_dq_provider.health_api import score_health
from airflow_dq_provider.model.lineage import Flow, Job
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.flows import save_flow
from airflow_dq_provider.store.jobs import save_jobs


@pytest.mark.parametrize(
    ("warehouse", "remedy"),
    [("retired", "under health.databases"), ("postgresql://127.0.0.1:5432/shop", "the extras conn_id and table")],
)
def test_a_written_warehouse_without_a_connection_is_reported_with_its_remedy(tmp_path, warehouse, remedy):
    (tmp_path / "dq.yaml").write_text("health: {keep_days: 400}")
    job = Job("etl", "load")
    with closing(open_store()) as store, store.write() as connection:
        save_jobs(connection, [job])
        save_flow(connection, job, Flow(frozenset(), frozenset({Table(warehouse, "ods", "orders")}), ()))
    [problem] = score_health(tmp_path).problems
    assert problem.warehouse == warehouse
    assert problem.message.endswith(remedy)
