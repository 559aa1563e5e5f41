"""Whether the partition that a gate checks is one that its producers wrote."""

from collections.abc import Collection, Sequence

from airflow_dq_provider.lineage.ranges import value_order
from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.lineage import Job, Run
from airflow_dq_provider.model.partition import EVERY_VALUE, Partition
from airflow_dq_provider.model.table import Table

# `CREATE TABLE IF NOT EXISTS`, and dropping old partitions, put no new data anywhere.
_WITHOUT_NEW_DATA = {"create", "delete", "truncate"}
_MOST_NAMED = 3


def missed_partition(
    table: Table, partition: Partition, runs: Sequence[Run], producers: Collection[Job]
) -> CheckError | None:
    """Return an error if a producer wrote the table, but none of the `runs` can have written this partition."""
    writes = [
        (run.job, written.partition)
        for run in runs
        for written in run.written
        if written.table == table and written.mode not in _WITHOUT_NEW_DATA
    ]
    by_producers = [(job, written) for job, written in writes if job in producers]
    if not by_producers or any(_may_overlap(partition, written) for _, written in writes):
        return None
    tasks = ", ".join(sorted({job.task_id for job, _ in by_producers}))
    others = sorted({str(written) for _, written in by_producers})
    named = ", ".join(others[:_MOST_NAMED]) + (" and more" if len(others) > _MOST_NAMED else "")
    return CheckError(f"{tasks} wrote {named} of {table}, not {partition}: this gate would check old data")


def _may_overlap(checked: Partition, written: Partition) -> bool:
    values = {level.column: value_order(level.value) for level in written.levels}
    return all(
        value_order(level.value) <= values[level.column] <= value_order(level.last or level.value)
        for level in checked.levels
        if level.column in values and level.value != EVERY_VALUE
    )
