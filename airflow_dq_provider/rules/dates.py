"""Date expressions, such as `$[yyyymmdd-1]` and `${yyyymm}`."""

import re
from calendar import monthrange
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from typing import Literal

Period = Literal["year", "month", "day", "hour", "minute", "second"]
PERIODS: tuple[Period, ...] = ("year", "month", "day", "hour", "minute", "second")

_LETTERS: dict[str, Period] = {
    "yyyy": "year",
    "yy": "year",
    "mm": "month",
    "ld": "month",  # its last day
    "dd": "day",
    "hh24": "hour",
    "mi": "minute",
    "ss": "second",
}
_UNIT_OF: dict[Period, str] = {"year": "y", "month": "m", "day": "d", "hour": "h", "minute": "mi", "second": "s"}
_MONTHS = {"y": 12, "m": 1}
_DAYS = {"w": Fraction(7), "d": Fraction(1), "h": Fraction(1, 24), "mi": Fraction(1, 1440), "s": Fraction(1, 86_400)}
_NAMED = {"bizdate": "${yyyymmdd}", "cyctime": "$[yyyymmddhh24miss]"}
_FARTHEST_DAYS = 200 * 366
_DAY = 86_400

_CANDIDATE = re.compile(r"\$\[[^\[\]$]{1,100}\]|\$\{[^{}$]{1,100}\}|\$(?:bizdate|cyctime)(?![a-z0-9])", re.I | re.A)
_STEP = r" *([-+]) *([0-9]{1,9}(?: *[*/] *[0-9]{1,9})*) *(mi|[ymwdhs])?"
_PART = re.compile(r"yyyy|yy|mm|ld|dd|hh24|hh|mi|ss|[-/:_. t0-9年月日时分秒]")
_UNFILLED = re.compile(
    r"\$[\[{] *(?:yy|hh|add_months|bdp\.|bizd)[^\]}'\n]{0,60}[\]}]?"
    r"""|(?<=['"])(?:\$\{(?!tablename)[\w:.]{1,60}\}|\{\{ *[a-z_][\w.]{0,60} *\}\})(?=['"])""",
    re.IGNORECASE,
)
# In `yyyy-mm-01` the end is the first of the month, not an offset.
_FIXED_DAY = re.compile(r"yyyy-(?:mm|0[1-9])-0[1-9](?=$|[-+ ])")


@dataclass(frozen=True)
class DateExpression:
    """A format, and how far from the scheduled time it looks."""

    parts: tuple[str, ...]  # format letters, and the characters between them
    months: int = 0
    days: int = 0  # on the calendar, whatever the clocks do
    seconds: int = 0
    from_business_date: bool = False

    @property
    def periods(self) -> set[Period]:
        return {_LETTERS[part] for part in self.parts if part in _LETTERS}

    @property
    def period(self) -> Period:
        return max(self.periods, key=PERIODS.index)

    @property
    def format(self) -> str:
        return "".join(self.parts)

    @property
    def offset(self) -> tuple[int, int]:
        """In months and seconds."""
        return self.months, (self.days - self.from_business_date) * _DAY + self.seconds

    def moment(self, at: datetime) -> datetime:
        if self.from_business_date:
            at -= timedelta(days=1)
        if self.months:
            at = months_later(at, self.months)
        if self.days:
            at += timedelta(days=self.days)
        if not self.seconds:
            return at
        elapsed = timedelta(seconds=self.seconds)
        return (at.astimezone(UTC) + elapsed).astimezone(at.tzinfo) if at.tzinfo else at + elapsed

    def render(self, at: datetime) -> str:
        moment = self.moment(at)
        return "".join(_render_part(part, moment) for part in self.parts)


def _render_part(part: str, moment: datetime) -> str:
    if part not in _LETTERS:
        return part
    if part == "ld":
        return str(monthrange(moment.year, moment.month)[1])
    number = getattr(moment, _LETTERS[part])
    return f"{number:04}" if part == "yyyy" else f"{number % 100:02}"


def replace_dates(text: str, replacement: Callable[[DateExpression], str]) -> str:
    """Replace each expression that is understood, and leave the rest."""
    return _CANDIDATE.sub(lambda match: replacement(date) if (date := _parse(match[0])) else match[0], text)


def substitute_dates(text: str, at: datetime) -> str:
    return replace_dates(text, lambda date: date.render(at))


def has_dates(text: str) -> bool:
    return any(_parse(match[0]) for match in _CANDIDATE.finditer(text))


def left_unfilled(sql: str) -> list[str]:
    """What starts like a date expression and is not understood, and the quoted texts that are only a variable."""
    return _UNFILLED.findall(replace_dates(sql, lambda _: "0"))


def months_later(moment: datetime, months: int) -> datetime:
    """Stops at the month's end, and at the calendar's second year."""
    year, month = divmod(max(moment.year * 12 + moment.month - 1 + months, 24), 12)
    return moment.replace(year=year, month=month + 1, day=min(moment.day, monthrange(year, month + 1)[1]))


def _parse(text: str) -> DateExpression | None:
    text = text.lower()
    text = _NAMED.get(text.strip("${} ").removeprefix("bdp.system."), text)
    body, in_braces = text[2:-1].strip(), text[1] == "{"
    if not in_braces and (call := re.fullmatch(r"add_months *\(([^,]+), *([-+]?)([0-9 *]+)\)(.*)", body)):
        body = f"{call[1].strip()}{call[2] or '+'}{call[3].strip()}m{call[4]}"
    parts: list[str] = []
    fixed = _FIXED_DAY.match(body)
    position, earliest_offset = 0, fixed.end() if fixed else 0
    while position < earliest_offset or not re.fullmatch(f"(?:{_STEP})*", body[position:]):
        if not (part := _PART.match(body, position)):
            return None
        parts.append(_standard_part(part[0], parts))
        position = part.end()
    date = DateExpression(tuple(parts), from_business_date=in_braces)
    if not date.periods or _is_mistyped(date.format[earliest_offset:]):
        return None
    return _with_offset(date, body[position:], _UNIT_OF[date.period] if in_braces else "d")


def _is_mistyped(letters: str) -> bool:
    """The remains of a wrong offset, as in `yyyymmdd-1.5` or `yyyymmdd1`, must not become part of the value."""
    has_odd_digits = any(len(digits) % 2 for digits in re.findall(r"[0-9]+", re.sub(r"hh24|\.000$", "", letters)))
    return has_odd_digits or bool(re.search(r"[-/:_.]$|- *[0-9]|dd */ *[0-9]|yyyyyy|mmmm|dddd", letters))


def _standard_part(part: str, before: list[str]) -> str:
    if part == "mm" and [letters for letters in before if letters in _LETTERS][-1:] == ["hh24"]:
        return "mi"
    return {"hh": "hh24", "t": "T"}.get(part, part)


def _with_offset(date: DateExpression, steps: str, bare_unit: str) -> DateExpression | None:
    months = days = seconds = Fraction(0)
    for sign, product, written_unit in re.findall(_STEP, steps):
        amount, unit = Fraction(f"{sign}1"), written_unit or bare_unit
        for operator, digits in re.findall(r"([*/]?) *([0-9]+)", product):
            if operator == "/" and not int(digits):
                return None
            amount = amount / int(digits) if operator == "/" else amount * int(digits)
        if unit in _MONTHS:
            months += amount * _MONTHS[unit]
        elif unit in "wd" and (amount * _DAYS[unit]).denominator == 1:
            days += amount * _DAYS[unit]
        else:
            seconds += amount * _DAYS[unit] * _DAY
    if months.denominator != 1 or abs(months) * 30 + abs(days) + abs(seconds) / _DAY > _FARTHEST_DAYS:
        return None
    return replace(date, months=int(months), days=int(days), seconds=round(seconds))
