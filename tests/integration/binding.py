"""A rules folder with bindings, and DAGs that have been through Airflow's cluster policies."""

import textwrap

import pytest
from airflow.dag_processing.dagbag import DagBag
from airflow.sdk import BaseOperator

RULES = """
table: orders
conn_id: warehouse
partition: dt=$[yyyymmdd-1]
rules:
  - check: null_count
    column: {column}
"""


class Work(BaseOperator):
    def execute(self, context):
        return None


def work(task_id, **options):
    return Work(task_id=task_id, **options)


@pytest.fixture
def rules(tmp_path, monkeypatch):
    """The rules folder. On the `warehouse` fixture, good.yaml passes and red.yaml blocks."""
    folder = tmp_path / "rules"
    folder.mkdir()
    (folder / "good.yaml").write_text(RULES.format(column="id"))
    (folder / "red.yaml").write_text(RULES.format(column="region"))
    monkeypatch.setenv("AIRFLOW__DATA_QUALITY__RULES_FOLDER", str(folder))
    return folder


@pytest.fixture
def bind(rules):
    """Bags a DAG as the DAG processor does, with this bindings.yaml."""

    def bag(dag, text="pipeline.load: good.yaml"):
        (rules / "bindings.yaml").write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        DagBag(collect_dags=False).bag_dag(dag)
        dag.validate()
        dag.check_cycle()
        return dag

    return bag


def edges(dag):
    """Each task that has followers, with their ids. A gate is `<producer>!`."""
    assert all(task.task_id in other.upstream_task_ids for task in dag.tasks for other in task.downstream_list)
    assert all(task.task_id in other.downstream_task_ids for task in dag.tasks for other in task.upstream_list)
    return {
        _short(task.task_id): " ".join(sorted(map(_short, task.downstream_task_ids)))
        for task in dag.tasks
        if task.downstream_task_ids
    }


def _short(task_id):
    return task_id.replace("_quality_gate", "!")
