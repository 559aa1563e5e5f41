"""A Kafka cluster. It stands where a warehouse would, but has topics and no SQL."""

import time
from collections.abc import Callable
from contextlib import closing
from typing import Any, TypeVar

from airflow_dq_provider.model.errors import CheckError, WarehouseUnavailableError
from airflow_dq_provider.model.secrets import hide_secrets
from airflow_dq_provider.warehouses.base import Warehouse
from airflow_dq_provider.warehouses.limits import Limits
from airflow_dq_provider.warehouses.source import Purpose, Source
from airflow_dq_provider.warehouses.topics import Topic

T = TypeVar("T")
_REQUEST_SECONDS = 10
_MEASURE_SECONDS = 120
# The client demands a group id, though it joins no group and commits nothing.
_DEFAULTS = {"group.id": "airflow-dq-provider"}
_SETTINGS = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "allow.auto.create.topics": False,
    "enable.partition.eof": True,
    "isolation.level": "read_uncommitted",
    # Retention may delete an offset between two requests.
    "auto.offset.reset": "earliest",
    # Only a few messages are wanted from each fetch.
    "fetch.wait.max.ms": 10,
    "fetch.queue.backoff.ms": 10,
    "max.partition.fetch.bytes": 65_536,
    "queued.min.messages": 1,
    "log_level": 0,
}


class KafkaCluster(Warehouse):
    """Its source's `connect` returns the client's settings."""

    def __init__(self, source: Source, limits: Limits) -> None:
        self.source, self._limits = source, limits

    @property
    def dialect(self) -> str:
        raise CheckError(f"{self.source.name} is a Kafka cluster, which has no tables: use 'topic'")

    def close(self) -> None:
        """No client outlives its measurement."""

    def read_topic(self, name: str, measure: Callable[[Topic], T]) -> T:
        """Raises CheckError, or WarehouseUnavailableError if it may work later."""
        deadline = time.monotonic() + _MEASURE_SECONDS

        def seconds() -> float:
            if time.monotonic() > deadline:
                raise WarehouseUnavailableError(f"{name} could not be read within {_MEASURE_SECONDS} s")
            return min(self._limits.seconds_left(), _REQUEST_SECONDS)

        try:
            from confluent_kafka import Consumer, KafkaException
        except ImportError:
            raise CheckError("a topic needs the Kafka client: pip install 'airflow-dq-provider[kafka]'") from None
        reported: list[Any] = []
        try:
            settings = _DEFAULTS | self.source.connect(Purpose()) | _SETTINGS | {"error_cb": reported.append}
            with closing(Consumer(settings)) as consumer:
                try:
                    # Callbacks run only in a poll: first the one that fetches a token, then the one for errors.
                    consumer.poll(0)
                    return measure(Topic.open(consumer, name, seconds))
                finally:
                    consumer.poll(0)
        except KafkaException as error:
            raise self._failure(name, error.args[0], reported) from None
        except (ValueError, TypeError, ImportError) as error:
            raise CheckError(
                hide_secrets(f"cannot connect to {self.source.name}: {error}", self.source.secrets)
            ) from None

    def _failure(self, topic: str, error: Any, reported: list[Any]) -> CheckError:
        """A request only times out when no broker is reached. The first reported error says why."""
        if error.name() == "UNKNOWN_TOPIC_OR_PART":
            return CheckError(f"topic {topic} does not exist in {self.source.name}")
        cause = reported[0] if reported and error.name() in {"_TRANSPORT", "_TIMED_OUT"} else error
        text = hide_secrets(f"cannot read {topic} in {self.source.name}: {cause.str()}", self.source.secrets)
        is_lasting = any(word in cause.name() for word in ("AUTH", "INVALID", "SSL"))
        return CheckError(text) if is_lasting else WarehouseUnavailableError(text)
