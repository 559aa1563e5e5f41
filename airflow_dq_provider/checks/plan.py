"""Turns metrics into the fewest queries, and runs them side by side."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

from airflow_dq_provider.checks.grouped_rows import MOST_GROUPS, by_group
from airflow_dq_provider.checks.metrics import Aggregate, ByGroup, Computed, Metric, Query, Scan
from airflow_dq_provider.model.batches import batches
from airflow_dq_provider.model.errors import CheckError, WarehouseUnavailableError
from airflow_dq_provider.warehouses.pool import Warehouses
from airflow_dq_provider.warehouses.sql import SQL, nodes

# PostgreSQL returns at most 1,664 columns, and the JVM engines stop compiling very wide queries.
MOST_AGGREGATES_IN_A_QUERY = 500

Outcomes = dict[Metric, ByGroup | CheckError]


@dataclass(frozen=True)
class SharedScan:
    scan: Scan
    metrics: tuple[Aggregate, ...]

    @cached_property
    def sql(self) -> str:
        groups = [nodes.verbatim(group) for group in self.scan.groups]
        values = [nodes.verbatim(metric.expression) for metric in self.metrics]
        where = None if self.scan.where is None else nodes.verbatim(self.scan.where)
        query = nodes.select([*groups, *values], nodes.verbatim(self.scan.table), where, groups)
        return SQL[self.scan.warehouse.dialect].render(query)


Step = SharedScan | Query | Computed


def plan(metrics: Iterable[Metric]) -> list[Step]:
    """Plain aggregates of one scan are fused. Anything else would slow that query down, and stays apart."""
    by_scan: dict[Scan, list[Aggregate]] = defaultdict(list)
    apart: list[Step] = []
    for metric in dict.fromkeys(metrics):
        if isinstance(metric, Aggregate):
            by_scan[metric.scan].append(metric)
        else:
            apart.append(metric)
    shared = [
        SharedScan(scan, batch)
        for scan, aggregates in by_scan.items()
        for batch in batches(aggregates, MOST_AGGREGATES_IN_A_QUERY)
    ]
    return [*shared, *apart]


def statements(steps: Iterable[Step]) -> dict[Metric, tuple[str, ...]]:
    """Return the SQL that measures each metric."""
    found: dict[Metric, tuple[str, ...]] = {}
    for step in steps:
        if isinstance(step, SharedScan):
            found.update(dict.fromkeys(step.metrics, (step.sql,)))
        else:
            found[step] = step.sql if isinstance(step, Computed) else (step.sql,)
    return found


def execute(steps: Sequence[Step], warehouses: Warehouses) -> Outcomes:
    if not steps:
        return {}
    with ThreadPoolExecutor(warehouses.parallel_queries, thread_name_prefix="dq-query") as pool:
        try:
            return {metric: outcome for found in pool.map(_execute, steps) for metric, outcome in found.items()}
        except BaseException:
            # A time-out or Ctrl-C arrives on this thread, while the others wait on the server.
            warehouses.cancel()
            raise


def _execute(step: Step) -> Outcomes:
    if isinstance(step, SharedScan):
        return _execute_shared(step)
    try:
        if isinstance(step, Computed):
            return {step: step.compute()}
        rows = step.warehouse.query(step.sql, flags=step.flags, max_rows=MOST_GROUPS + 1)
        return {step: {group: value for group, (value,) in by_group(rows, 1).items()}}
    except CheckError as error:
        return {step: error}


def _execute_shared(step: SharedScan, *, scan_works: bool = False) -> Outcomes:
    scan = step.scan
    try:
        rows = scan.warehouse.query(step.sql, flags=scan.flags, max_rows=MOST_GROUPS + 1)
    except CheckError as error:
        is_shared_fault = isinstance(error, WarehouseUnavailableError) or len(step.metrics) == 1
        if is_shared_fault or not (scan_works or _can_count(scan)):
            return dict.fromkeys(step.metrics, error)
        # Halve the query until the metrics at fault stand alone.
        middle = len(step.metrics) // 2
        first, second = SharedScan(scan, step.metrics[:middle]), SharedScan(scan, step.metrics[middle:])
        return _execute_shared(first, scan_works=True) | _execute_shared(second, scan_works=True)
    try:
        found = by_group(rows, len(step.metrics))
    except CheckError as error:
        return dict.fromkeys(step.metrics, error)
    return {
        metric: {group: row[position] for group, row in found.items()} for position, metric in enumerate(step.metrics)
    }


def _can_count(scan: Scan) -> bool:
    count = Aggregate(scan, SQL[scan.warehouse.dialect].render(nodes.count_rows()))
    return not isinstance(_execute_shared(SharedScan(scan, (count,)))[count], CheckError)
