import pytest
import requests

from tests.alerts.receivers import Webhook
from tests.servers.process import HOST, free_port
from tests.waiting import wait_for


def finished_stages(address):
    """Spark's status lags behind its answers."""
    [application] = requests.get(f"{address}/api/v1/applications").json()
    return requests.get(f"{address}/api/v1/applications/{application['id']}/stages?status=complete").text


@pytest.mark.engine
def test_a_slow_spark_task_is_skew(site_on):
    spark = site_on("spark")
    [(_, port)] = spark.engine.rows("SET spark.ui.port")
    if not port.isdecimal() or spark.engine.rows("SET spark.ui.enabled")[0][1] == "false":
        pytest.skip("this Spark has no status API")
    address = f"http://{HOST}:{port}"
    for name, slow in {"skewed": "id = 0", "even": "false"}.items():
        pause = f"java_method('java.lang.Thread', 'sleep', CAST(IF({slow}, 4000, 0) AS BIGINT))"
        spark.sql(f"CREATE TABLE $.{name} USING parquet AS SELECT id, {pause} AS pause FROM range(0, 4, 1, 4)")
    assert spark.score().values("no_skew") == {"skewed": None, "even": None}

    wait_for(lambda: f"{spark.schema}.even" in finished_stages(address), "the last stage", pause=0.5)
    databases = [{"names": spark.schema, "spark_ui": address}]
    spark.settings(databases=databases, limits={"skew_matters_after": "4s"})
    assert spark.score().values("no_skew", "skewed") == {"skewed": 0}
    assert spark.evidence("skewed", "no_skew").startswith("the slowest of 4 instances of Spark stage")
    # On a busy machine any task may be slow, so the even table is judged with a limit that four tasks cannot pass.
    spark.settings(databases=databases, limits={"skew": 3})
    assert spark.score().values("no_skew", "even") == {"even": 1}


def test_an_address_that_is_not_sparks_is_reported(sqlite):
    sqlite.sql("CREATE TABLE t (id INT)")
    with Webhook() as other:
        addresses = (other.url, f"http://{HOST}:{free_port()}")
        sqlite.settings(databases=[{"spark_ui": address} for address in addresses])
        assert sqlite.score().values("no_skew") == {"t": None}
    causes = [problem.message.rpartition(": ")[2] for problem in sqlite.done.problems]
    assert causes == ["it answered 501", "it cannot be reached"]
