"""A metric's value in one cycle: what history is made of."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from airflow_dq_provider.model.partition import Partition

Group = tuple[str | None, ...]
# The key of the one entry that a rule has if it compares with its last accepted run.
MEMORY_CYCLE = "@memory"


@dataclass(frozen=True)
class Cycle:
    key: str
    partition: Partition
    start: datetime  # wall-clock time in the monitor's zone; it orders history


@dataclass(frozen=True)
class Measurement:
    """`series` names the metric whatever the cycle. `data` is JSON."""

    series: str
    cycle: Cycle
    data: Mapping[str, Any]
