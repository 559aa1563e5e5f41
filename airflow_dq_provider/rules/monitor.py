"""A monitor: one table and its rules."""

from collections import Counter
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, InstanceOf, PrivateAttr, SerializeAsAny, field_validator, model_validator

from airflow_dq_provider.model.dialects import Dialect, standard_dialect
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.result import Category
from airflow_dq_provider.rules.asset import Asset
from airflow_dq_provider.rules.fields import (
    Duration,
    Flag,
    Keyword,
    Name,
    Options,
    PartitionField,
    SqlCondition,
    TableName,
    as_few_items,
)
from airflow_dq_provider.rules.notify import Subscription
from airflow_dq_provider.rules.partitions import PartitionExpression
from airflow_dq_provider.rules.problems import Place
from airflow_dq_provider.rules.rule import OnEmpty, Rule
from airflow_dq_provider.rules.timing import Cron, ReadyBy, ZoneName


def _dialect(value: Any) -> Any:
    return standard_dialect(value) if isinstance(value, str) else value


_Dialect = Annotated[Dialect, BeforeValidator(_dialect)]
_Categories = Annotated[
    frozenset[Annotated[Category, Keyword]],
    BeforeValidator(as_few_items, json_schema_input_type=Category | list[Category]),
]
_Subscriptions = Annotated[
    tuple[Subscription, ...], BeforeValidator(as_few_items, json_schema_input_type=Subscription | list[Subscription])
]


class MonitorDefaults(Options):
    """The keys that monitors may share, under `defaults` in dq.yaml."""

    conn_id: Name | None = Field(default=None, description="The Airflow connection to the warehouse.")
    dialect: _Dialect | None = Field(default=None, description="Default: what the connection or the server says.")
    partition: PartitionField = Field(
        default_factory=PartitionExpression, description="Such as dt=$[yyyymmdd-1]. Default: the whole table."
    )
    where: SqlCondition | None = Field(default=None, description="SQL that narrows the rows of every rule.")
    timezone: ZoneName | None = Field(default=None, description="Default: the DAG's, or else the machine's.")
    on_empty: OnEmpty = Field(default="error", description="Use 'pass' for a table that may be empty.")
    block_on: _Categories = Field(
        default=frozenset({Category.STRONG_RED, Category.STRONG_ERROR}), description="The results that block."
    )
    timeout: Duration | None = Field(default=None, description="The time allowed for all the queries, such as 20min.")
    publish: Flag = Field(default=False, description="Emit the table's asset event once the partition is clear.")
    schedule: Cron | None = Field(default=None, description="A cron expression. It gives the monitor its own DAG.")
    cycle: Cron | None = Field(default=None, description="When a partition is expected, for ready_by. Default: daily.")
    ready_by: ReadyBy | None = Field(default=None, description="A deadline, such as 06:00 or +20min.")
    notify: _Subscriptions = Field(default=(), description="Who is alerted.")
    asset: Asset = Field(default_factory=Asset, description="The table's owners, level and lifecycle.")

    @field_validator("timeout")
    @classmethod
    def _allows_some_time(cls, timeout: timedelta | None) -> timedelta | None:
        if timeout == timedelta(0):
            raise ValueError("must be more than 0: for no limit, leave it out")
        return timeout


class Monitor(MonitorDefaults):
    """One table and its rules."""

    table: TableName = Field(description="Such as ods.orders.")
    rules: tuple[SerializeAsAny[InstanceOf[Rule]], ...] = ()

    _origin: Place | None = PrivateAttr(default=None)
    _position: int = PrivateAttr(default=0)

    @property
    def origin(self) -> Place | None:
        """The file and line where it is written."""
        return self._origin

    @property
    def position(self) -> int:
        """How many documents come before it in its file."""
        return self._position

    def written_at(self, origin: Place | None, position: int) -> Self:
        copy = self.model_copy()
        copy._origin, copy._position = origin, position
        return copy

    @property
    def enabled_rules(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if rule.enabled)

    def local_time(self, at: datetime | None, default_zone: tzinfo | None = None) -> datetime:
        """`at`, or now, in the monitor's zone. A time without an offset is taken to be in it already."""
        zone = _standard_zone(self.timezone, default_zone)
        if at is None:
            return datetime.now(zone)
        if not 1900 <= at.year <= 9000:
            raise UsageError(f"the scheduled time must be between the years 1900 and 9000, not {at.year}")
        # Rebuilt, because Airflow's pendulum times add days and hours by rules of their own.
        plain = datetime.combine(at.date(), at.time(), at.tzinfo or zone).replace(fold=at.fold)
        return plain.astimezone(zone)

    @field_validator("rules")
    @classmethod
    def _name_rules(cls, rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
        taken = Counter(rule.name for rule in rules if rule.name)
        if repeated := [name for name, count in taken.items() if count > 1]:
            raise ValueError(f"two rules are named '{repeated[0]}'")
        named, uses = [], Counter[str]()
        for rule in rules:
            if not rule.name:
                name = stem = rule.default_name()
                while name in taken:
                    uses[stem] += 1
                    name = f"{stem} #{uses[stem] + 1}"
                taken[name] = 1
                rule = rule.model_copy(update={"name": name})
            named.append(rule)
        return tuple(named)

    @model_validator(mode="after")
    def _has_a_zone_for_its_clock(self) -> Self:
        if (self.schedule or self.ready_by is not None) and not self.timezone:
            raise ValueError(f"'{'schedule' if self.schedule else 'ready_by'}' needs 'timezone'")
        return self


def _standard_zone(name: str | None, default: tzinfo | None) -> tzinfo:
    if name := name or getattr(default, "key", None):
        return ZoneInfo(name)
    if default is not None:
        return default
    from tzlocal import get_localzone

    return get_localzone() or UTC
