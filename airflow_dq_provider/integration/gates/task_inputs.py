"""The tables that another task of this DAG is about to read."""

import copy
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from airflow.sdk.definitions.param import process_params

from airflow_dq_provider.integration.gates.mapping import is_expanded
from airflow_dq_provider.integration.lineage_catalog import StoredCatalog
from airflow_dq_provider.integration.lineage_sources import LineageSources
from airflow_dq_provider.integration.listener.hooks import has_sql, table_assets
from airflow_dq_provider.integration.listener.work import scripts_of
from airflow_dq_provider.lineage.flow import parse
from airflow_dq_provider.lineage.result import Read
from airflow_dq_provider.model.errors import UsageError, nearest_spelling
from airflow_dq_provider.model.lineage import Job
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.flows import tables_read_by, tables_written_by

# With these a whole table may have been missed, and not only a column.
_GRAVE_PROBLEMS = {"syntax", "unsupported", "limit", "variable"}


def find_inputs(
    task_id: str, context: Mapping[str, Any], store: Store, sources: LineageSources
) -> dict[Table, list[Read]]:
    """Return each input with its scans, where the SQL is at hand. A table that the task writes is not an input.

    A task whose SQL is known only when it runs has the inputs of its last successful run.
    """
    dag = context["dag"]
    if not dag.has_task(task_id):
        raise UsageError(f"inputs_of: this DAG has no task '{task_id}'{nearest_spelling(task_id, dag.task_ids)}")
    task = dag.get_task(task_id)
    scripts = scripts_of(_rendered(task, context)) if has_sql(task) and not is_expanded(task) else []
    inputs: dict[Table, list[Read]] = defaultdict(list)
    written = set()
    with StoredCatalog(store, sources, None) as catalog:
        for script in scripts:
            lineage = parse(script, catalog)
            if grave := [problem for problem in lineage.problems if problem.kind in _GRAVE_PROBLEMS]:
                raise UsageError(f"the inputs of {task_id} are not all known ({grave[0]}): name them with table=")
            for read in (read for statement in lineage.statements for read in statement.reads):
                inputs[catalog.identify(script.conn_id, read.table)].append(read)
            written |= {catalog.identify(script.conn_id, name) for name in lineage.writes}
    others = set(sources.tables_of(table_assets(task.inlets), scripts))
    if not scripts:
        with store.read() as connection:
            others |= tables_read_by(connection, Job(dag.dag_id, task_id))
            written = tables_written_by(connection, Job(dag.dag_id, task_id))
    return {table: inputs[table] for table in sorted((inputs.keys() | others) - written)}


def _rendered(task: Any, context: Mapping[str, Any]) -> Any:
    operator = copy.copy(task)
    try:
        params = process_params(task.dag, task, context["dag_run"].conf, suppress_exception=True)
        operator.render_template_fields({**context, "task": operator, "params": params}, task.dag.get_template_env())
    except Exception as error:
        raise UsageError(f"the SQL of {task.task_id} cannot be rendered before it runs: {error}") from None
    return operator
