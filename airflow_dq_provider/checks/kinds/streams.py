"""freshness and row_count of a Kafka topic."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from airflow_dq_provider.checks.check import Check, Reading
from airflow_dq_provider.checks.metrics import Computed, Metric
from airflow_dq_provider.checks.scope import Scope
from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.values import Value, counted, display_duration
from airflow_dq_provider.rules.fields import Duration
from airflow_dq_provider.rules.units import Unit
from airflow_dq_provider.warehouses.kafka import KafkaCluster
from airflow_dq_provider.warehouses.topics import Topic

# A producer's clock may be this far ahead. Beyond it, one message would make a dead topic look fresh.
_CLOCK_SKEW_SECONDS = 300


class StreamCheck(Check):
    needs_rows: ClassVar[bool] = False
    reads_rows: ClassVar[bool] = False

    @model_validator(mode="after")
    def _refuse_sql_keys(self) -> Self:
        if self.flags or self.on_empty:
            raise ValueError(f"a rule on a topic takes no '{'flags' if self.flags else 'on_empty'}'")
        return self

    def can_measure_the_past(self) -> bool:
        return False

    def _measured(self, scope: Scope, measure: Callable[[Topic], object]) -> dict[str, Metric]:
        cluster, name = scope.warehouse, str(scope.info)
        assert isinstance(cluster, KafkaCluster)
        key = (self.metric_identity(), cluster, name)
        return {"value": Computed(key, lambda: {(): cluster.read_topic(name, measure)})}


class TopicFreshness(StreamCheck):
    """The time since the newest message, in seconds."""

    unit: ClassVar[Unit | None] = "seconds"

    def metrics(self, scope: Scope) -> dict[str, Metric]:
        # The clock is read first, so that a slow run does not age the topic.
        return self._measured(scope, lambda topic: (_milliseconds(datetime.now(UTC)), topic.newest()))

    def read(self, values: Mapping[str, Any], scope: Scope) -> Reading:
        now, newest = values["value"]
        if newest is None:
            raise CheckError("the topic holds no message")
        age = Fraction(now - newest, 1000)
        if age < -_CLOCK_SKEW_SECONDS:
            raise CheckError(f"the newest message is dated {display_duration(-age)} in the future")
        details = {"newest": datetime.fromtimestamp(newest / 1000, UTC).isoformat()}
        return Reading(max(age, Fraction()), None, details=details)

    def describe(self, reading: Reading) -> str:
        return f"the newest message is {self.shown(reading.value)} old"

    def shown(self, value: Value | None) -> str:
        return display_duration(value)


class MessageCount(StreamCheck):
    """The messages in the window that ends at the scheduled time."""

    default_expect: ClassVar[str | None] = "value > 0"

    window: Duration = Field(description="Such as 10min.")

    @model_validator(mode="after")
    def _has_a_window(self) -> Self:
        if self.window < timedelta(seconds=1):
            raise ValueError("window: must be 1s or more")
        return self

    def subject(self) -> str:
        return display_duration(self.window.total_seconds())

    def metrics(self, scope: Scope) -> dict[str, Metric]:
        end = _milliseconds(scope.at)
        start = end - self.window // timedelta(milliseconds=1)
        return self._measured(scope, lambda topic: topic.count(start, end))

    def read(self, values: Mapping[str, Any], scope: Scope) -> Reading:
        return Reading(values["value"], None)

    def describe(self, reading: Reading) -> str:
        return f"{counted(reading.value, 'message')} in {self.subject()}"


def _milliseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)
