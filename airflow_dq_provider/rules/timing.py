"""The keys about time: `timezone`, `schedule`, `cycle` and `ready_by`."""

import re
from datetime import datetime, time, timedelta
from functools import cache
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, PlainValidator

from airflow_dq_provider.model.errors import nearest_spelling
from airflow_dq_provider.rules.fields import Name, as_text
from airflow_dq_provider.rules.units import parse_duration


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


def _zone_name(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        if name.lower() in _zones():
            return _zones()[name.lower()]
    hint = nearest_spelling(name[:60], _zones().values())
    raise ValueError(f"'{name[:60]}' is not a time zone such as UTC or Asia/Shanghai{hint}")


def _cron(text: str) -> str:
    from croniter import croniter

    text = text.lower() if text.startswith("@") else " ".join(text.split())
    if len(text) > 500 or len(text.split()) not in (1, 5) or not croniter.is_valid(text):
        raise ValueError(f"'{text[:60]}' is not a cron expression of five fields, such as \"0 3 * * *\"")
    try:
        croniter(text, datetime(2000, 1, 1)).get_next()
    except ValueError:
        raise ValueError(f"'{text}' names no day that exists") from None
    return text


def _ready_by(value: Any) -> time | timedelta:
    """A time of day, or a delay after the cycle's scheduled time."""
    if isinstance(value, timedelta) and value >= timedelta(0):
        return value
    text = as_text(value).strip()
    if text.startswith("+"):
        return parse_duration(text[1:])
    if clock := re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?", text):
        return time(int(clock[1]), int(clock[2]), int(clock[3] or 0))
    raise ValueError(f"'{text[:40]}' is neither a time of day such as 06:00 nor a delay such as +20min")


ZoneName = Annotated[Name, AfterValidator(_zone_name)]
Cron = Annotated[Name, AfterValidator(_cron)]
ReadyBy = Annotated[time | timedelta, PlainValidator(_ready_by, json_schema_input_type=str)]
