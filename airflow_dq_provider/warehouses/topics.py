"""Reads a Kafka topic's offsets and timestamps. Partitions are assigned by hand, so no consumer group is joined."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

from airflow_dq_provider.model.errors import CheckError

_POLL_SECONDS = 0.1


class Mark(NamedTuple):
    offset: int
    milliseconds: int


class Topic:
    """The messages that were there when it was opened. Its methods raise the client's own errors."""

    def __init__(
        self, consumer: Any, name: str, ends: Mapping[int, tuple[int, int]], seconds: Callable[[], float]
    ) -> None:
        self._consumer, self._name, self._seconds = consumer, name, seconds
        self._ends = ends  # each partition's first offset, and the one after its last

    @classmethod
    def open(cls, consumer: Any, name: str, seconds: Callable[[], float]) -> Self:
        """`seconds` gives the time allowed for a request, and raises when there is none left."""
        from confluent_kafka import KafkaException, TopicPartition

        metadata = consumer.list_topics(name, timeout=seconds()).topics[name]
        if metadata.error:
            raise KafkaException(metadata.error)
        places = (TopicPartition(name, number) for number in metadata.partitions)
        ends = {place.partition: consumer.get_watermark_offsets(place, timeout=seconds()) for place in places}
        return cls(consumer, name, ends, seconds)

    def newest(self) -> int | None:
        """The latest timestamp among the partitions' last messages."""
        # The last offsets may hold no message: a transaction ends with a marker.
        after_last = self._search(lambda mark: False, from_end=True)
        last = {number: offset - 1 for number, offset in after_last.items() if offset > self._ends[number][0]}
        return max((mark.milliseconds for mark in self._first_from(last).values()), default=None)

    def count(self, start: int, end: int) -> int:
        """How many offsets lie between the first message at or after `start` and the first at or after `end`."""
        first = self._search(lambda mark: mark.milliseconds >= start)
        after = self._search(lambda mark: mark.milliseconds >= end, from_end=True)
        return sum(max(0, after[number] - first[number]) for number in first)

    def _search(self, is_past: Callable[[Mark], bool], *, from_end: bool = False) -> dict[int, int]:
        """Bisect all partitions together for the offset after the last message that is not past.

        `from_end` tries the last offset first, which usually settles it.
        """
        spans = dict(self._ends)
        while probes := {
            n: high - 1 if from_end else (low + high) // 2 for n, (low, high) in spans.items() if low < high
        }:
            marks, from_end = self._first_from(probes), False
            for number, probe in probes.items():
                (low, high), mark = spans[number], marks.get(number)
                is_before = mark is not None and mark.offset < high and not is_past(mark)
                spans[number] = (mark.offset + 1, high) if mark and is_before else (low, probe)
        return {number: low for number, (low, _) in spans.items()}

    def _first_from(self, offsets: Mapping[int, int]) -> dict[int, Mark]:
        """The first message at or after each partition's offset, where there is one."""
        from confluent_kafka import TIMESTAMP_NOT_AVAILABLE, KafkaError, KafkaException, TopicPartition

        self._consumer.assign([TopicPartition(self._name, number, offset) for number, offset in offsets.items()])
        marks, awaited = {}, set(offsets)
        while awaited:
            if (message := self._consumer.poll(min(self._seconds(), _POLL_SECONDS))) is None:
                continue
            if (error := message.error()) and error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
                continue  # The client looks for its group's coordinator, which nothing here needs.
            if error and error.code() != KafkaError._PARTITION_EOF:
                raise KafkaException(error)
            if (number := message.partition()) not in awaited:
                continue
            awaited.remove(number)
            self._consumer.incremental_unassign([TopicPartition(self._name, number)])
            if not error:
                kind, milliseconds = message.timestamp()
                if kind == TIMESTAMP_NOT_AVAILABLE or milliseconds < 0:
                    raise CheckError(f"the messages of {self._name} have no timestamps")
                marks[number] = Mark(message.offset(), milliseconds)
        return marks
