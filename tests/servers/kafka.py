"""librdkafka's mock cluster: it speaks Kafka's protocol on loopback for as long as the producer that owns it lives."""

from confluent_kafka import Producer


class MockKafka:
    def __init__(self):
        self._producer = Producer({"test.mock.num.brokers": 1, "log_level": 0, "linger.ms": 0})
        (broker,) = self._producer.list_topics(timeout=60).brokers.values()
        self.connection = {"conn_type": "kafka", "extra": {"bootstrap.servers": f"{broker.host}:{broker.port}"}}

    def send(self, topic, times, partition=0):
        """Creates the topic, with four partitions."""
        self._producer.list_topics(topic, timeout=60)
        for time in times:
            self._producer.produce(topic, b"x", partition=partition, timestamp=round(time.timestamp() * 1000))
        assert self._producer.flush(60) == 0

    def close(self):
        self._producer.close()
