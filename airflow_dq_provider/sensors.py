"""The sensor that holds a time-scheduled DAG until its input is clear."""

import time
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal

from airflow.sdk import BaseSensorOperator
from airflow.sdk.configuration import conf
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from airflow_dq_provider.integration.gates.base_operator import given, task_failure
from airflow_dq_provider.integration.gates.scheduled_time import dag_zone, read_time, scheduled_times
from airflow_dq_provider.integration.gates.templates import is_templated
from airflow_dq_provider.model.errors import StoreError, UsageError

if TYPE_CHECKING:
    from airflow.sdk import Context

    from airflow_dq_provider.integration.gates.wait import Wait
    from airflow_dq_provider.rules.partitions import PartitionExpression

__all__ = ["QualityGateSensor"]


class QualityGateSensor(BaseSensorOperator):
    """Wait until every gate on a partition has reported and none blocks, or until the partition is released.

    `since` is the earliest scheduled time of a gate's run that counts: a time, a date expression such as
    `$[yyyy-mm-dd]`, or a timedelta before this run's scheduled time. A partition without a date needs it.

    With `inputs_of`, the id of a task in this DAG, it waits for this cycle of each monitored table that the task reads.
    """

    template_fields = ("conn_id", "table", "partition", "since", "at")
    ui_color = "#d9f2e3"

    def __init__(
        self,
        *,
        table: str | None = None,
        inputs_of: str | None = None,
        conn_id: str | None = None,
        partition: str | None = None,
        since: str | datetime | timedelta | None = None,
        timezone: str | None = None,
        at: str | datetime | None = None,
        on_blocked: Literal["wait", "fail"] = "wait",
        deferrable: bool = conf.getboolean("operators", "default_deferrable", fallback=False),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if inputs_of is not None:  # what `default_args` names is for the DAG's other tasks
            defaults = kwargs.get("default_args") or {}
            conn_id, table, partition = (
                None if value == defaults.get(key) else value
                for key, value in (("conn_id", conn_id), ("table", table), ("partition", partition))
            )
        self.conn_id, self.table, self.partition, self.timezone = conn_id, table, partition, timezone
        self.since, self.at, self.on_blocked, self.deferrable = since, at, on_blocked, deferrable
        self.inputs_of = inputs_of
        try:
            self._validate()
        except UsageError as error:
            raise UsageError(f"task '{self.task_id}': {error}") from None

    def execute(self, context: "Context") -> None:
        if self.deferrable:
            self.execute_complete(context, {}, time.time() + self.timeout)
        else:
            super().execute(context)

    def execute_complete(self, context: "Context", event: dict[str, str], deadline: float) -> None:
        """Look again, since a gate may have begun while this task waited for a worker."""
        from airflow_dq_provider.integration.gates.wait import QualityGateTrigger

        try:
            if "error" in event:
                raise AirflowFailException(event["error"])
            if self.poke(context):
                return
        except AirflowFailException as error:
            if self.soft_fail or self.never_fail:
                raise AirflowSkipException(str(error)) from None
            raise
        try:
            waits = [wait.to_json() for wait in self._waits(context)]
        except StoreError:
            # The trigger then fires as soon as the store is back, and this looks again.
            waits = []
        self.defer(
            trigger=QualityGateTrigger(waits, self.poke_interval, self.on_blocked == "fail"),
            method_name="execute_complete",
            kwargs={"deadline": deadline},
            timeout=timedelta(seconds=max(deadline - time.time(), 1)),
        )

    def poke(self, context: "Context") -> bool:
        from airflow_dq_provider.integration.gates.wait import look

        try:
            clearance = look(self._waits(context))
        except StoreError as error:
            self.log.info("Waiting: %s", error)
            return False
        except UsageError as error:
            raise task_failure(error) from None
        if clearance.is_blocked and self.on_blocked == "fail":
            raise AirflowFailException(clearance.reason)
        self.log.info("%s: %s", "Going on" if clearance.is_clear else "Waiting", clearance.reason)
        return clearance.is_clear

    def _keys(self) -> dict[str, Any]:
        return given(conn_id=self.conn_id, table=self.table, partition=self.partition, timezone=self.timezone)

    def _validate(self) -> None:
        from airflow_dq_provider.integration.gates.monitors import validate
        from airflow_dq_provider.rules.partitions import PartitionExpression

        if (self.table is None) == (self.inputs_of is None) or (self.inputs_of and (self.conn_id or self.partition)):
            raise UsageError("give either table, with its conn_id and partition, or inputs_of")
        validate({"table": "t"} | self._keys(), [{"check": "row_count"}])
        if self.on_blocked not in {"wait", "fail"}:
            raise UsageError(f"on_blocked must be 'wait' or 'fail', not '{self.on_blocked}'")
        if self.table is not None and self.since is None and not is_templated(self.partition):
            _require_date(PartitionExpression.parse(self.partition or ""), datetime.now(UTC))
        if not is_templated(self.since):
            self._since(datetime.now().astimezone())
        if not (self.at is None or is_templated(self.at)):
            read_time(self.at, "at")

    def _waits(self, context: "Context") -> "list[Wait]":
        from airflow_dq_provider.api import open_warehouses
        from airflow_dq_provider.integration.gates.monitors import place_of
        from airflow_dq_provider.integration.gates.wait import Wait
        from airflow_dq_provider.rules.partitions import WHOLE_TABLE

        if self.inputs_of is not None:
            from airflow_dq_provider.integration.gates.input_waits import input_waits

            return input_waits(self, context, self._since)
        # Left out, the partition is the whole table, whatever the default in dq.yaml.
        monitor = place_of({"partition": WHOLE_TABLE} | self._keys())
        with open_warehouses() as warehouses:
            table = warehouses.own(monitor.conn_id).source.identify(monitor.table)
        times = [monitor.local_time(at, dag_zone(self)) for at in scheduled_times(context, self.at)]
        if self.since is None:
            _require_date(monitor.partition, times[-1])
        return list(dict.fromkeys(Wait(table, monitor.partition.resolve(at), self._since(at)) for at in times))

    def _since(self, at: datetime) -> datetime | None:
        from airflow_dq_provider.rules.dates import substitute_dates

        if self.since is None or isinstance(self.since, timedelta):
            return None if self.since is None else at - self.since
        since = read_time(substitute_dates(self.since, at) if isinstance(self.since, str) else self.since, "since")
        return since if since.tzinfo else since.replace(tzinfo=at.tzinfo)


def _require_date(partition: "PartitionExpression", at: datetime) -> None:
    if not partition.anchored(at).has_dates:
        place = f"{partition}, which holds no date," if partition else "a whole table"
        raise UsageError(f"{place} needs since=, so that an earlier pass does not count")
