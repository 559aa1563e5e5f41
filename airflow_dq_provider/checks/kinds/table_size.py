"""table_size."""

from collections.abc import Mapping
from typing import Any, ClassVar

from airflow_dq_provider.checks.check import Check, Reading
from airflow_dq_provider.checks.metrics import Computed, Metric
from airflow_dq_provider.checks.scope import Scope
from airflow_dq_provider.model.values import Value, display_bytes
from airflow_dq_provider.rules.units import Unit


class TableSize(Check):
    """The bytes of the partition or table."""

    unit: ClassVar[Unit | None] = "bytes"
    needs_rows: ClassVar[bool] = False
    reads_rows: ClassVar[bool] = False

    def metrics(self, scope: Scope) -> dict[str, Metric]:
        key = ("size", scope.warehouse, scope.info.parts, scope.partition)
        return {"value": Computed(key, lambda: {(): scope.warehouse.size(scope.info, scope.partition)})}

    def read(self, values: Mapping[str, Any], scope: Scope) -> Reading:
        return Reading(int(values["value"]), None)

    def describe(self, reading: Reading) -> str:
        return f"the size is {self.shown(reading.value)}"

    def shown(self, value: Value | None) -> str:
        return display_bytes(value)

    def measures_cycles_together(self) -> bool:
        return False
