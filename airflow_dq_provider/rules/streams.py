"""A monitor of a Kafka topic."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import Field, field_validator, model_validator

from airflow_dq_provider.rules.fields import Name, RefusedKey
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.rules.problems import find_key

TABLE_KEYS = frozenset({"table", "dialect", "partition", "where", "on_empty"})


class StreamMonitor(Monitor):
    """One topic and its rules. In results, history and alerts, the topic stands where a table would."""

    topic: Name = Field(description="A Kafka topic, in place of a table.")
    conn_id: Name = Field(description="The Airflow connection to Kafka.")
    table: str = ""

    @staticmethod
    def inherited(defaults: Mapping[str, Any]) -> dict[str, Any]:
        """Those of dq.yaml's defaults that are not about tables and their warehouse."""
        return {key: value for key, value in defaults.items() if key.lower() not in TABLE_KEYS | {"conn_id"}}

    @model_validator(mode="before")
    @classmethod
    def _refuse_table_keys(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        found = (key for name in TABLE_KEYS if (key := find_key(given, name)) and given[key] is not None)
        return {**given, **{key: RefusedKey(f"a monitor with 'topic' takes no '{key}'") for key in found}}

    @field_validator("topic")
    @classmethod
    def _is_a_topic(cls, topic: str) -> str:
        if not re.fullmatch(r"[\w.-]{1,249}", topic, re.ASCII) or not topic.strip("."):
            raise ValueError(f"'{topic[:80]}' is not a topic's name")
        return topic

    def model_post_init(self, context: Any) -> None:
        self.__dict__["table"] = self.topic
