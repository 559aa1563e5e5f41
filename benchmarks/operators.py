"""What the operators add to the parse of a DAG file, in CPU time: python -m benchmarks.operators"""

import statistics
import subprocess
import sys

RUNS = 5
DAG_FILE = """
import sys
import time
from importlib import import_module
from airflow.sdk import DAG, BaseOperator

dag = DAG("bench", default_args={"conn_id": "warehouse", "table": "ods.orders", "partition": "dt=$[yyyymmdd-1]"})
BaseOperator(task_id="load", dag=dag)
if sys.argv[1:]:  # as the DAG processor does when it starts
    import_module("airflow_dq_provider.integration.gates.monitors").preload()
times = [time.process_time()]
from airflow_dq_provider.operators import NullCheckOperator
from airflow_dq_provider.sensors import QualityGateSensor
times.append(time.process_time())
for count in (1, 100):
    for number in range(count):
        NullCheckOperator(task_id=f"gate_{count}_{number}", dag=dag, column="region", red="value > 1%")
    times.append(time.process_time())
print(*(after - before for before, after in zip(times, times[1:])))
"""


def main() -> None:
    for place, arguments in (("In the DAG processor", ["preloaded"]), ("In a new process", [])):
        command = [sys.executable, "-c", DAG_FILE, *arguments]
        runs = [subprocess.check_output(command, text=True).splitlines()[-1].split() for _ in range(RUNS)]
        steps = ["import the operators and the sensor", "the first gate", "100 more gates"]
        print(place)
        for step, seconds in zip(steps, zip(*runs, strict=True), strict=True):
            print(f"{statistics.median(map(float, seconds)) * 1000:5.0f} ms  {step}")


if __name__ == "__main__":
    main()
