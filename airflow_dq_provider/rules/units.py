"""The units that a number may carry."""

import re
from datetime import timedelta
from fractions import Fraction
from typing import Literal

Unit = Literal["seconds", "bytes"]

_SECONDS = {
    1: "s sec second seconds",
    60: "m min minute minutes",
    3600: "h hour hours",
    86_400: "d day days",
    604_800: "w week weeks",
}
_BYTES = {1: "b byte bytes", **{1024**power: f"{letter}b {letter}ib" for power, letter in enumerate("kmgtp", 1)}}
SECONDS = {name: size for size, names in _SECONDS.items() for name in names.split()}
BYTES = {name: size for size, names in _BYTES.items() for name in names.split()}

_AMOUNT = r"([0-9]{1,9}(?:\.[0-9]{1,6})?) *([a-z]+) *"
_LONGEST = timedelta(days=3660)


def parse_duration(text: str) -> timedelta:
    """Read `20min`, `1h30min` or a number of seconds. Raises ValueError."""
    spelt = text.strip().lower()
    spelt += "s" if re.fullmatch(r"[0-9.]+", spelt) else ""
    parts = re.findall(_AMOUNT, spelt) if re.fullmatch(f"(?:{_AMOUNT}){{1,5}}", spelt) else []
    if not parts or any(unit not in SECONDS for _, unit in parts):
        raise ValueError(f"'{text[:40]}' is not a length of time such as 90s, 20min, 1h or 2d")
    seconds = sum(Fraction(number) * SECONDS[unit] for number, unit in parts)
    if seconds > _LONGEST.total_seconds():
        raise ValueError(f"'{text}' is longer than {_LONGEST.days:,} days")
    return timedelta(seconds=float(seconds))
