"""From Airflow's Kafka connection to a source."""

import re
from functools import partial
from typing import Any

from airflow_dq_provider.warehouses.source import KAFKA, Purpose, Source

_SECRET_SETTING = re.compile(r"password|passphrase|secret|key\.pem|oauthbearer\.config")


def kafka_source(connection: Any, name: str) -> Source:
    secrets = tuple(str(value) for key, value in connection.extra_dejson.items() if _SECRET_SETTING.search(key))
    return Source(name, KAFKA, "", partial(_client_settings, connection), secrets=secrets)


def _client_settings(connection: Any, _purpose: Purpose) -> Any:
    """As the hook prepares them, with its callbacks for managed clusters. Its own consumer would join a group."""
    from airflow.providers.apache.kafka.hooks.base import KafkaBaseHook

    class Hook(KafkaBaseHook):
        @classmethod
        def get_connection(cls, conn_id: str) -> Any:
            return connection

        def _get_client(self, config: Any) -> Any:
            return config

    return Hook(connection.conn_id).get_conn  # type: ignore[no-untyped-call]
