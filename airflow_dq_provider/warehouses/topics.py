"""Reads a Kafka topic's offsets and timestamps. Partitions are assigned by hand, so no consumer group is joined."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

from airflow_dq_provider.model.errors import CheckError

_POLL_SECONDS = 0.1
_SAMPLE = 50  # messages that are read at one place
_READ_WHOLE = 1000  # a stretch of this many offsets is not sampled


class Mark(NamedTuple):
    offset: int
    milliseconds: int


class _Read(NamedTuple):
    """At most `most` messages from the offset `start`, and before `stop`."""

    start: int
    stop: int
    most: int


class _Stretch(NamedTuple):
    """Offsets that are not read, and where the samples on either side lie: before the window (-1), in it, or after."""

    start: int
    stop: int
    left: frozenset[int] = frozenset()
    right: frozenset[int] = frozenset()

    @property
    def size(self) -> int:
        return self.stop - self.start

    @property
    def is_settled(self) -> bool:
        return self.size > _READ_WHOLE and len(self.left) == 1 and self.left == self.right

    @property
    def next_read(self) -> _Read:
        if self.size <= _READ_WHOLE:
            return _Read(self.start, self.stop, self.size)
        middle = (self.start + self.stop) // 2
        return _Read(self.start if not self.left else middle if self.right else self.stop - _SAMPLE, self.stop, _SAMPLE)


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
        """The latest timestamp among the partitions' last few messages."""
        found: list[Mark] = []
        unseen, reach = dict(self._ends), _SAMPLE
        # The last offsets may hold no message: a transaction ends with a marker.
        while reads := {
            n: _Read(max(low, high - reach), high, reach) for n, (low, high) in unseen.items() if low < high
        }:
            marks = self._read(reads)
            found += (mark for its_marks in marks.values() for mark in its_marks)
            unseen = {n: (unseen[n][0], read.start) for n, read in reads.items() if not marks[n]}
            reach *= 2
        return max((mark.milliseconds for mark in found), default=None)

    def count(self, start: int, end: int) -> int:
        """How many messages are dated from `start` to before `end`.

        Producers set the timestamps, which need not rise. So a stretch is halved until it is read whole, unless all
        the messages of the samples on both sides agree.
        """
        total, pending = 0, {number: [_Stretch(low, high)] for number, (low, high) in self._ends.items() if low < high}
        while stretches := {number: stack.pop() for number, stack in pending.items() if stack}:
            reads = {number: stretch.next_read for number, stretch in stretches.items()}
            for number, marks in self._read(reads).items():
                stretch, read = stretches[number], reads[number]
                places = [(mark.milliseconds >= end) - (mark.milliseconds < start) for mark in marks]
                total += places.count(0)
                after = marks[-1].offset + 1 if len(marks) == read.most else read.stop
                for part in (
                    stretch._replace(stop=read.start, right=frozenset(places) or stretch.right),
                    stretch._replace(start=after, left=frozenset(places)),
                ):
                    if part.is_settled:
                        total += part.size if 0 in part.left else 0
                    elif part.size:
                        pending[number].append(part)
        return total

    def _read(self, reads: Mapping[int, _Read]) -> dict[int, list[Mark]]:
        """From all the partitions together."""
        from confluent_kafka import TIMESTAMP_NOT_AVAILABLE, KafkaError, KafkaException, TopicPartition

        self._consumer.assign([TopicPartition(self._name, number, read.start) for number, read in reads.items()])
        marks: dict[int, list[Mark]] = {number: [] for number in reads}
        awaited = set(reads)
        while awaited:
            if (message := self._consumer.poll(min(self._seconds(), _POLL_SECONDS))) is None:
                continue
            if (error := message.error()) and error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
                continue  # The client looks for its group's coordinator, which nothing here needs.
            if error and error.code() != KafkaError._PARTITION_EOF:
                raise KafkaException(error)
            if (number := message.partition()) not in awaited:
                continue
            read = reads[number]
            if not error and message.offset() < read.stop:
                kind, milliseconds = message.timestamp()
                if kind == TIMESTAMP_NOT_AVAILABLE or milliseconds < 0:
                    raise CheckError(f"the messages of {self._name} have no timestamps")
                marks[number].append(Mark(message.offset(), milliseconds))
            if error or message.offset() + 1 >= read.stop or len(marks[number]) == read.most:
                awaited.remove(number)
                self._consumer.incremental_unassign([TopicPartition(self._name, number)])
        return marks
