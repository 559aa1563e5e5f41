"""CPU time that bindings.yaml adds to the parse of one DAG file, each time in a fresh process.

python -m benchmarks.bindings
"""

import gc
import multiprocessing
import os
import statistics
import tempfile
import time
from importlib import import_module
from pathlib import Path

BINDINGS = 2000
MONITOR = "table: ods.t{}\nconn_id: warehouse\npartition: dt=$[yyyymmdd-1]\nrules: [{{check: row_count}}]\n"
DAG_FILE = """
from airflow.sdk import DAG, BaseOperator, chain

for number in range({dags}):
    with DAG(f"{name}{{number}}"):
        chain(*(BaseOperator(task_id=f"t{{step}}") for step in range(20)))
"""
SCHEDULES = "from airflow_dq_provider.integration.schedules import monitor_dags\nglobals().update(monitor_dags())\n"


def parse(file: Path) -> tuple[float, int]:
    from airflow.dag_processing.dagbag import DagBag

    start = time.process_time()
    bag = DagBag(file)
    assert not bag.import_errors, bag.import_errors
    return time.process_time() - start, sum(len(dag.tasks) for dag in bag.dags.values())


def measure(home: Path, source: str, rules: Path | None, runs: int = 7) -> tuple[float, int]:
    """Return the median milliseconds, and the number of tasks."""
    (file := home / "pipeline.py").write_text(source)
    os.environ["AIRFLOW__DATA_QUALITY__RULES_FOLDER"] = str(rules or "")
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        results = [pool.apply(parse, [file]) for _ in range(runs)]
    return statistics.median(seconds for seconds, _ in results) * 1000, results[0][1]


def start_as_the_dag_processor(home: Path) -> None:
    """It has imported Airflow and loaded the validators when it forks for a file."""
    os.environ |= {"AIRFLOW_HOME": str(home), "AIRFLOW__LOGGING__LOGGING_LEVEL": "ERROR"}
    import_module("airflow.dag_processing.processor")
    import_module("airflow_dq_provider.integration.gates.monitors").preload()
    gc.freeze()


def write_rules(folder: Path, more: str = "") -> Path:
    """Five bindings for each DAG, and a rule file for each binding."""
    folder.mkdir()
    for number in range(BINDINGS):
        (folder / f"t{number}.yaml").write_text(MONITOR.format(number) + more * (number % 20 == 0))
    lines = (f"bound{number // 5}.t{number % 5 * 4}: t{number}.yaml\n" for number in range(BINDINGS))
    (folder / "bindings.yaml").write_text("".join(lines))
    return folder


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        start_as_the_dag_processor(home := Path(folder))
        plain, publishing = write_rules(home / "plain"), write_rules(home / "publishing", "publish: true\n")
        print(f"| DAG file, with {BINDINGS:,} bindings | Gates | CPU ms without | CPU ms added |\n|---|---|---|---|")
        without = {dags: measure(home, DAG_FILE.format(name="bound", dags=dags), None) for dags in (1, 100)}
        for label, name, dags, rules in [
            ("1 DAG of 20 tasks, none bound", "other", 1, plain),
            ("1 DAG of 20 tasks", "bound", 1, plain),
            ("The same, one gate publishing", "bound", 1, publishing),
            ("100 DAGs of 20 tasks", "bound", 100, plain),
        ]:
            (before, tasks), (after, all_tasks) = (
                without[dags],
                measure(home, DAG_FILE.format(name=name, dags=dags), rules),
            )
            print(f"| {label} | {all_tasks - tasks} | {before:.0f} | {after - before:.0f} |")
        scheduled = write_rules(home / "scheduled", "schedule: 0 3 * * *\ntimezone: UTC\n")
        milliseconds, gates = measure(home, SCHEDULES, scheduled, runs=3)
        print(f"| monitor_dags() on {BINDINGS:,} rule files | {gates} | | {milliseconds:.0f} |")


if __name__ == "__main__":
    main()
