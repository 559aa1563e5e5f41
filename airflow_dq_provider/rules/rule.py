"""The keys that every rule has."""

from functools import lru_cache
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from airflow_dq_provider.model.result import Strength
from airflow_dq_provider.model.table import digest
from airflow_dq_provider.rules.baselines import Baseline
from airflow_dq_provider.rules.conditions import Condition, Term
from airflow_dq_provider.rules.fields import (
    AsText,
    Flag,
    Keyword,
    Name,
    Names,
    Options,
    SqlCondition,
    Text,
    Texts,
    as_few_items,
    as_text,
)
from airflow_dq_provider.rules.flags import clean_flags
from airflow_dq_provider.rules.units import Unit

LONGEST_NAME = 200
_LONGEST_DEFAULT_NAME = 100

# `expect: dynamic`. It has no terms, since its bounds are learnt.
DYNAMIC = Condition("dynamic", ())


# Templates and aliases repeat a condition many times.
_parsed = lru_cache(maxsize=1024)(Condition.parse)


def _condition(value: Any) -> Condition:
    return value if isinstance(value, Condition) else _parsed(as_text(value))


def _expectation(value: Any) -> Condition:
    return DYNAMIC if str(value).strip().lower() == DYNAMIC.text else _condition(value)


def _baseline(value: Any) -> Baseline:
    return value if isinstance(value, Baseline) else Baseline.parse(as_text(value))


def _flags(texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(statement for text in texts for statement in clean_flags(text))


def _name(text: str) -> str:
    if len(text) > LONGEST_NAME:
        raise ValueError(f"may have at most {LONGEST_NAME} characters")
    return " ".join(text.split())


_Threshold = Annotated[Condition, PlainValidator(_condition, json_schema_input_type=str), AsText]
_Expectation = Annotated[Condition, PlainValidator(_expectation, json_schema_input_type=str), AsText]
_Baselines = Annotated[
    tuple[Annotated[Baseline, PlainValidator(_baseline), AsText], ...],
    BeforeValidator(as_few_items, json_schema_input_type=str | list[str]),
]
OnEmpty = Annotated[Literal["error", "pass"], Keyword]


class Rule(Options):
    """Each check subclasses it, sets the class variables and adds its own keys."""

    default_expect: ClassVar[str | None] = None
    has_share: ClassVar[bool] = False  # whether `value` may be compared in %
    unit: ClassVar[Unit | None] = None
    has_own_baseline: ClassVar[bool] = False
    has_problem_rows: ClassVar[bool] = False

    check: Annotated[str, Keyword]
    name: Annotated[Name, AfterValidator(_name)] = Field(default="", description="Unique in its monitor.")
    description: Text | None = None
    enabled: Flag = True
    strength: Annotated[Strength, Keyword] = Field(
        default=Strength.STRONG, description="By default only strong blocks."
    )
    expect: _Expectation | None = Field(default=None, description="What good data meets, or 'dynamic'.")
    orange: _Threshold | None = Field(default=None, description="When to warn, such as: value > 1%")
    red: _Threshold | None = Field(default=None, description="When the data is bad, such as: drop > 30%")
    baseline: _Baselines = Field(default=(), description="1d, 7d, 1h, mean_7d, month_start or previous.")
    where: SqlCondition | None = Field(default=None, description="SQL that narrows this rule's rows.")
    group_by: Names = Field(default=(), description="Judge each group. The worst decides.")
    on_empty: OnEmpty | None = Field(default=None, description="Default: the monitor's.")
    flags: Annotated[Texts, AfterValidator(_flags)] = Field(default=(), description="SET statements to run first.")
    keep_rows: Flag = Field(default=False, description="Keep the offending rows in the warehouse.")
    keep_in: Name | None = Field(default=None, description="The database to keep them in. Default: the table's.")
    keep_days: int = Field(default=15, ge=1, le=3660, description="For how long they are kept.")

    def checked_columns(self) -> tuple[str, ...]:
        """None for a rule on the table as a whole."""
        return getattr(self, "columns", None) or ()

    def subject(self) -> str:
        """What the rule is about, for its default name."""
        return ""

    @property
    def conditions(self) -> dict[str, Condition]:
        """Those of `expect`, `orange` and `red` that apply. `expect: dynamic` is not among them."""
        keys = {"expect": self.expect, "orange": self.orange, "red": self.red}
        given = {key: condition for key, condition in keys.items() if condition is not None}
        if not given and self.default_expect:
            return {"expect": _parsed(self.default_expect)}
        return {key: condition for key, condition in given.items() if condition != DYNAMIC}

    @property
    def is_dynamic(self) -> bool:
        return self.expect == DYNAMIC

    @property
    def baselines(self) -> tuple[Baseline, ...]:
        """The earlier cycles that the conditions compare with."""
        if self.has_own_baseline or all(term.subject == "value" for term in self._terms()):
            return ()
        return tuple(dict.fromkeys(self.baseline)) or (Baseline("days", 1),)

    @property
    def needs_history(self) -> bool:
        return self.is_dynamic or bool(self.baselines)

    def default_name(self) -> str:
        """Made from what is measured, so that it outlives a change of threshold or strength."""
        words = [f"{self.check}({subject})" if (subject := self.subject()) else self.check]
        if self.group_by:
            words.append(f"by {', '.join(self.group_by)}")
        if self.baselines:
            words.append(f"vs {', '.join(map(str, self.baselines))}")
        if self.is_dynamic:
            words.append("dynamic")
        if self.where:
            words.append(f"where {self.where}")
        name = " ".join(" ".join(words).split())
        return (
            name if len(name) <= _LONGEST_DEFAULT_NAME else f"{name[: _LONGEST_DEFAULT_NAME - 8]}… {digest(name)[:6]}"
        )

    def _terms(self) -> list[Term]:
        return [term for condition in self.conditions.values() for term in condition.terms]

    @model_validator(mode="after")
    def _suits_its_check(self) -> Self:
        if not (self.conditions or self.is_dynamic):
            raise ValueError(f"{self.check} needs a condition: give 'expect', 'orange' or 'red'")
        for term in self._terms():
            if term.subject == "value" and term.is_percent and not self.has_share:
                raise ValueError(f"{self.check} has no share of rows, so 'value' cannot be compared in %")
            if term.unit not in (None, self.unit):
                raise ValueError(f"{self.check} is not measured in {term.unit}")
        if self.baseline and self.has_own_baseline:
            raise ValueError(f"{self.check} takes no 'baseline': the other table is its baseline")
        if self.baseline and not self.baselines:
            raise ValueError("'baseline' needs a condition on rise, drop or change")
        if self.keep_rows and not self.has_problem_rows:
            raise ValueError(f"{self.check} has no problem rows to keep")
        return self
