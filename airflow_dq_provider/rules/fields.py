"""The base of every model in a rule file, and the types of their keys."""

import re
from collections.abc import Mapping, Set
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from airflow_dq_provider.model.errors import nearest_spelling
from airflow_dq_provider.rules.partitions import NO_JINJA, WHOLE_TABLE, PartitionExpression
from airflow_dq_provider.rules.sql_text import clean_condition, clean_query
from airflow_dq_provider.rules.units import parse_duration

MOST_PROBLEMS = 200
MOST_ENTRIES = 100
SYNONYMS = {"column": "columns", "columns": "column"}
Scalar = str | float | bool

_NAME_PART = r"""(?:[\w$-]+|`[^`\x00-\x1f]+`|"[^"\x00-\x1f]+")"""
_TABLE_NAME = re.compile(rf"{_NAME_PART}(?:\.{_NAME_PART}){{0,2}}")
_LONGEST_TABLE_NAME = 500
_QUOTED_OR_COMMENT = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|(--|#\s)""")
# By name, because '{{a,b},{c,d}}' is an array in PostgreSQL.
_AIRFLOW_JINJA = re.compile(
    r"\{\{-?\s*\(?(?:(?:ds|ts)(?:_nodash)?|\w{1,20}_(?:ds|date)(?:_nodash)?|data_interval_\w+|macros|params|dag_run|var|ti)\b"
)


@dataclass(frozen=True)
class RefusedKey:
    """Stands in for the value of a key that a model does not take, and so carries the reason into the error."""

    reason: str


class Options(BaseModel):
    """Keys ignore letter case, and None means that a key is not given."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _standardize_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        fields, values = cls.model_fields, dict[str, Any]()
        for typed, value in given.items():
            key = str(typed).lower()
            if key not in fields and SYNONYMS.get(key) in fields:
                key = SYNONYMS[key]
            if key not in fields:
                if len(values) < MOST_PROBLEMS + len(fields):  # a hint takes time, and no more are shown
                    values[str(typed)] = RefusedKey(f"unknown key '{str(typed)[:60]}'{cls._hint(key[:60])}")
            elif value is None:
                continue
            elif key in values:
                values[f"{typed} "] = RefusedKey(f"'{typed}' repeats the key '{key}'")
            elif key == "column" and isinstance(value, list | tuple) and len(value) == 1:
                values[key] = value[0]
            else:
                values[key] = value
        return values

    @classmethod
    def _hint(cls, key: str) -> str:
        return typing_hint(key) or nearest_spelling(
            key, [*cls.model_fields, *(SYNONYMS[name] for name in SYNONYMS.keys() & cls.model_fields)]
        )


def typing_hint(text: str) -> str:
    """A suffix that names a character which looks right, and is not what YAML needs."""
    if sign := re.search("[：，［］｛｝－“”‘’\u3000\u00a0]", text):
        kind = "a full-width or no-break space" if sign[0].isspace() else f"the full-width or curly '{sign[0]}'"
        return f" (replace {kind} with the ASCII one)"
    return ""


def as_text(value: Any) -> str:
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, ZoneInfo):
        value = value.key
    if value is None:
        raise ValueError("must not hold None")
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str | int | float | Decimal | date | time):
        may_be_text = value and isinstance(value, Mapping | list)
        raise ValueError("must be one value" + (": quote text that starts with { or [" if may_be_text else ""))
    return str(value)


def as_items(value: Any) -> Any:
    """One value is a list of one."""
    if isinstance(value, Set):
        return sorted(value, key=str)
    return value if isinstance(value, list | tuple | range) else (value,)


def as_few_items(value: Any) -> Any:
    if len(items := as_items(value)) > MOST_ENTRIES:
        raise ValueError(f"may list at most {MOST_ENTRIES} entries")
    return items


def _as_keyword(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("has no value")
    return text.strip()


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    if any("，" in name for name in names):
        raise ValueError("divide names with ',' and not the full-width '，'")
    if len(set(names)) < len(names):
        raise ValueError("lists a name twice")
    return names


def awaits_jinja(text: str, info: ValidationInfo) -> bool:
    """Whether the text is an operator's argument that will be rendered, and validated again, when the task runs."""
    return bool(info.context and info.context.get("unrendered")) and ("{{" in text or "{%" in text)


def _table_name(text: str, info: ValidationInfo) -> str:
    if not awaits_jinja(text, info) and (len(text) > _LONGEST_TABLE_NAME or not _TABLE_NAME.fullmatch(text)):
        raise ValueError(f"'{text[:80]}' is not a table's name, such as orders, ods.orders or ods.\"odd name\"")
    return text


def _without_jinja(sql: str) -> str:
    """Left as text, `dt = '{{ ds }}'` would keep no row, and so find no bad one."""
    if _AIRFLOW_JINJA.search(sql):
        raise ValueError(NO_JINJA)
    return sql


def _as_sql(value: Any) -> Any:
    """A comment would take in the lines that YAML joined to it, and the rest of a condition would go unchecked."""
    if getattr(value, "is_folded", False) and any(_QUOTED_OR_COMMENT.findall(value)):
        raise ValueError(
            "YAML joins these lines, so a comment hides those after it: start the SQL with | on the key's line"
        )
    return value


def _sql_condition(text: str, info: ValidationInfo) -> str:
    if not awaits_jinja(text, info):
        clean_condition(_without_jinja(text))
    return text


def _sql_query(text: str, info: ValidationInfo) -> str:
    if not awaits_jinja(text, info):
        clean_query(_without_jinja(text))
    return text


def _partition(value: Any, info: ValidationInfo) -> PartitionExpression:
    if isinstance(value, PartitionExpression):
        return value
    text = as_text(value)
    if not text.strip():
        raise ValueError(f"has no value: for the whole table, leave it out or write {WHOLE_TABLE}")
    return PartitionExpression.unrendered(text) if awaits_jinja(text, info) else PartitionExpression.parse(text)


def _duration(value: Any) -> timedelta:
    if isinstance(value, timedelta) and value >= timedelta(0):
        return value
    return parse_duration(str(value) if isinstance(value, timedelta) else as_text(value))


Keyword = BeforeValidator(_as_keyword)
AsText = PlainSerializer(str, return_type=str)
Text = Annotated[str, BeforeValidator(as_text, json_schema_input_type=Scalar)]
Name = Annotated[Text, AfterValidator(_filled)]
_Listed = BeforeValidator(as_items, json_schema_input_type=Scalar | list[Scalar])
# A list may be long, and every fault in it would be kept with its traceback.
Texts = Annotated[tuple[Text, ...], Field(fail_fast=True), _Listed]
Names = Annotated[tuple[Name, ...], Field(fail_fast=True), _Listed, AfterValidator(_distinct)]
Flag = Annotated[bool, Keyword]
TableName = Annotated[Name, AfterValidator(_table_name)]
SqlCondition = Annotated[Name, AfterValidator(_sql_condition), BeforeValidator(_as_sql)]
SqlQuery = Annotated[Name, AfterValidator(_sql_query), BeforeValidator(_as_sql)]
PartitionField = Annotated[PartitionExpression, PlainValidator(_partition, json_schema_input_type=str), AsText]
Duration = Annotated[timedelta, PlainValidator(_duration, json_schema_input_type=str | float)]
