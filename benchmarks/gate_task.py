"""The 26 rules on 10,000 rows as tasks of a live Airflow: one gate, beside Airflow's own SQL check operators.

python -m benchmarks.gate_task postgresql://user@host/scratch [--store-url URL]
"""

import argparse
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.peers import data
from benchmarks.peers.contestants.product import write_rules
from benchmarks.peers.rules import AT, Job
from tests.servers.airflow import Airflow

ROUNDS = 7
# The data is clean, so that every task passes. They run one at a time, so that none slows another.
DAG = """
from airflow.sdk import DAG, BaseOperator, chain
from airflow_dq_provider.operators import DataQualityOperator
from benchmarks.peers.contestants.airflow import operators
from benchmarks.peers.rules import Job


class Idle(BaseOperator):
    def execute(self, context):
        pass


with DAG("measured"):
    gate = DataQualityOperator(task_id="gate", conn_id="bench", rules={rules!r})
    chain(Idle(task_id="idle"), gate, *operators(Job({url!r}, {schema!r}, None)))
"""


def measure(home, url, store_url):
    """Return each task's seconds in each round, from its start to its end as Airflow records them."""
    job = Job(url, data.postgres_schema(url, home, 10_000, has_keys=True), home)
    environment = {
        "AIRFLOW_CONN_BENCH": url.replace("postgresql", "postgres"),
        "PYTHONPATH": str(Path(__file__).parents[1]),
    }
    airflow = Airflow(home, env=environment | ({"AIRFLOW__DATA_QUALITY__STORE_URL": store_url} if store_url else {}))
    airflow.add_dag("measured", DAG.format(rules=str(write_rules(job)), url=url, schema=job.schema))
    seconds = defaultdict(list)
    with airflow.live() as cluster:
        cluster.wait_for_dags("measured")
        for number in range(ROUNDS + 1):
            run = cluster.trigger("measured", logical_date=f"{AT:%Y-%m-%d}T00:00:{number:02}Z")
            assert run.wait() == "success", run.states()
            # The first round creates the store.
            for task in cluster.api("GET", f"{run.path}/taskInstances")["task_instances"] if number else ():
                seconds[task["task_id"]].append(task["duration"])
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--store-url", help="default: a new SQLite store")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        seconds = measure(Path(folder), arguments.url, arguments.store_url)
    for task_id, taken in seconds.items():
        print(f"{task_id:<28}{statistics.median(taken):7.3f} s")


if __name__ == "__main__":
    main()
