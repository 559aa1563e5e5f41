import pytest

from tests.servers.airflow import Airflow

DAG = """
    from datetime import timedelta
    from airflow.sdk import dag, task

    @dag
    def probe():
        @task(retries=1, retry_delay=timedelta(0))
        def flaky(ti, dag_run, ds):
            if ti.try_number == 1:
                raise ConnectionError("not yet")
            print("reached the end")
            return {"day": ds, **dag_run.conf}

        flaky()

    probe()
"""


@pytest.mark.live
def test_a_live_cluster_runs_retries_and_clears_a_task(tmp_path):
    airflow = Airflow(tmp_path)
    airflow.add_dag("probe", DAG)
    with airflow.live(users={"vera": "viewer"}) as cluster:
        cluster.wait_for_dags("probe")
        run = cluster.trigger("probe", conf={"rows": 3}, logical_date="2013-02-08T00:00:00Z")

        assert run.wait() == "success"
        assert (run.states(), run.tries()) == ({"flaky": "success"}, {"flaky": 2})
        assert run.xcom("flaky") == {"day": "2013-02-08", "rows": 3}
        assert "ConnectionError: not yet" in run.log("flaky", attempt=1)
        assert "reached the end" in run.log("flaky")

        run.clear("flaky")
        assert (run.wait(), run.tries()) == ("success", {"flaky": 3})

        assert cluster.request("DELETE", f"/api/v2/{run.path}", user="vera").status_code == 403
        assert [found.run_id for found in cluster.runs("probe")] == [run.run_id]
        assert airflow.command("airflow", "dags", "state", "probe", run.run_id).stdout.count("success") == 1
