"""Measured values: exact in comparisons, in JSON and in the store, and rounded only for display."""

import re
from datetime import date, datetime, tzinfo
from decimal import Decimal
from fractions import Fraction

Number = int | float | Decimal | Fraction
Value = Number | date | datetime
JsonValue = int | float | str | None

# Means the same in every engine's regular expressions.
NUMBER_PATTERN = r"[-+]?(?:[0-9]+[.]?[0-9]*|[.][0-9]+)(?:[eE][-+]?[0-9]{1,3})?"


def parse_number(text: str) -> Decimal | None:
    return Decimal(text) if re.fullmatch(NUMBER_PATTERN, text.strip()) else None


def parse_time(text: str) -> datetime | None:
    """Read ISO 8601, `2026/01/02`, or the digits of `yyyymmdd[hh[mi[ss]]]`."""
    try:
        return datetime.fromisoformat(re.sub(r"^(\d{8})(\d+)$", r"\1T\2", text.strip().replace("/", "-")))
    except ValueError:
        return None


def to_zone(moment: datetime, zone: tzinfo | None) -> datetime:
    """The calendar's first and last days stand for "always" and "never", and may have no time in another zone."""
    try:
        return moment.astimezone(zone)
    except OverflowError:
        return moment.replace(tzinfo=zone)


def exact(number: Number) -> Fraction:
    """A float counts as the shortest decimal that names it, so a measured 0.1 equals a typed 0.1."""
    return Fraction(repr(number)) if isinstance(number, float) else Fraction(number)


def to_json(value: Value | None) -> JsonValue:
    """A JSON number where that loses nothing, else text. A quotient that never ends becomes a float."""
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, date):
        return value.isoformat()
    number = Fraction(value)
    if number.denominator == 1:
        return number.numerator
    places = number.denominator.bit_length()
    scaled = number * 10**places
    if exact(float(number)) == number or scaled.denominator != 1:
        return float(number)
    return format(Decimal(f"{scaled.numerator}e-{places}"), "f").rstrip("0")


def display(value: Value | str | None) -> str:
    """For people: thousands separated, and a fraction cut to a few digits."""
    if value is None:
        return ""
    if isinstance(value, str | date):
        return str(value)
    number = exact(value)
    if number.denominator == 1:
        return f"{number.numerator:,}"
    if abs(number) < 1:
        return f"{float(number):.4g}"
    whole, part = divmod(round(abs(number) * 10_000), 10_000)
    return f"{'-' if number < 0 else ''}{whole:,}.{f'{part:04}'.rstrip('0') or '0'}"


def display_share(share: Fraction) -> str:
    percent = share * 100
    return f"{round(percent):,}%" if abs(percent) >= 1000 else f"{float(percent):.4g}%"


def display_duration(seconds: Value | None) -> str:
    return _with_unit(seconds, {"d": 86_400, "h": 3600, "min": 60, "s": 1})


def display_bytes(size: Value | None) -> str:
    return _with_unit(size, {"TB": 1024**4, "GB": 1024**3, "MB": 1024**2, "KB": 1024, "bytes": 1})


def _with_unit(value: Value | None, sizes: dict[str, int]) -> str:
    if value is None or isinstance(value, date):
        return display(value)
    number = exact(value)
    unit, size = next((entry for entry in sizes.items() if abs(number) >= entry[1]), list(sizes.items())[-1])
    return f"{display(round(number / size, 2))} {unit}"


def counted(count: Value | None, noun: str) -> str:
    return f"{display(count)} {noun}{'' if count == 1 else 's'}"
