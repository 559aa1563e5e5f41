"""What one rule found."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from airflow_dq_provider.model.values import JsonValue


class Status(StrEnum):
    """From best to worst."""

    PASS = "pass"
    NO_BASELINE = "no_baseline"
    ORANGE = "orange"
    ERROR = "error"
    RED = "red"

    @property
    def severity(self) -> int:
        return _SEVERITY[self]


_SEVERITY = {status: position for position, status in enumerate(Status)}


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=lambda status: status.severity)


class Strength(StrEnum):
    STRONG = "strong"
    WEAK = "weak"


class Category(StrEnum):
    """What `block_on` and a subscription's `when` select."""

    STRONG_RED = "strong_red"
    STRONG_ORANGE = "strong_orange"
    STRONG_ERROR = "strong_error"
    WEAK_RED = "weak_red"
    WEAK_ORANGE = "weak_orange"
    WEAK_ERROR = "weak_error"
    NO_BASELINE = "no_baseline"

    @classmethod
    def of(cls, strength: Strength, status: Status) -> "Category | None":
        if status is Status.PASS:
            return None
        return cls.NO_BASELINE if status is Status.NO_BASELINE else cls(f"{strength}_{status}")


@dataclass(frozen=True, kw_only=True)
class Result:
    """Holds JSON values only, so it is the same in memory, in XCom and in the store."""

    table: str  # as the monitor spells it
    partition: str | None
    rule: str
    check: str
    strength: Strength
    status: Status
    message: str
    blocks: bool = False
    may_pass_later: bool = False  # an error from a lost connection or a time-out
    value: JsonValue = None
    rows: int | None = None
    baseline: JsonValue = None
    baseline_cycle: str | None = None
    bounds: tuple[float, float] | None = None  # of `expect: dynamic`
    columns: tuple[str, ...] = ()  # none for a rule on the table as a whole
    conditions: Mapping[str, str] = field(default_factory=dict)  # the text of `expect`, `orange` and `red`
    description: str | None = None
    sql: tuple[str, ...] = ()
    rows_sql: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)  # particular to the check, such as failing groups

    @property
    def category(self) -> Category | None:
        return Category.of(self.strength, self.status)

    def to_dict(self) -> dict[str, Any]:
        values = vars(self)
        lists = {name: list(value) for name, value in values.items() if isinstance(value, tuple)}
        return values | lists | {"strength": self.strength.value, "status": self.status.value}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Result":
        arguments: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in values.items()
        }
        arguments.update(strength=Strength(values["strength"]), status=Status(values["status"]))
        return cls(**arguments)
