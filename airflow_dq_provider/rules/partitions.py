"""Partition expressions, such as `dt=$[yyyymmdd-1]/region=cn`."""

import re
from calendar import monthrange
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Self

from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.partition import EVERY_VALUE, Level, Partition
from airflow_dq_provider.rules.anchoring import with_date_expressions
from airflow_dq_provider.rules.dates import PERIODS, DateExpression, Period, replace_dates

LONGEST_PARTITION = 1000
NO_JINJA = "Jinja works only in an operator's arguments: use a date expression such as $[yyyymmdd-1]"
WHOLE_TABLE = "NOTAPARTITIONTABLE"

# While the levels are split, a private-use character stands for each date expression, which may hold a slash.
_FIRST_MARK = 0xF0000
_MARK = re.compile("[\U000f0000-\U000f0fff]")


@dataclass(frozen=True)
class PartitionExpression:
    """With no arguments, the whole table."""

    text: str = ""
    _marked: Partition | None = Partition()  # None while the text holds Jinja  # noqa: RUF009
    _dates: tuple[DateExpression, ...] = ()

    @classmethod
    @lru_cache(maxsize=256)  # most monitors of a folder share a few
    def parse(cls, text: str) -> Self:
        """Raises ValueError."""
        text = text.strip()
        if text.upper() in {"", WHOLE_TABLE}:
            return cls()
        _refuse_odd_text(text)
        dates: list[DateExpression] = []

        def mark(date: DateExpression) -> str:
            dates.append(date)
            return chr(_FIRST_MARK + len(dates) - 1)

        marked = replace_dates(text, mark)
        if unknown := re.search(r"\$(?:\[[^\]]*\]?|\{[^}]*\}?|[\w(]+)|[{}\[\]]", marked):
            shown = text if len(unknown[0]) == 1 or _MARK.search(unknown[0]) else unknown[0]
            raise ValueError(f"'{shown}' is not a date expression such as $[yyyymmdd-1] or ${{yyyymm}}")
        try:
            expression = cls(text, Partition.parse(marked), tuple(dates))
        except ValueError as error:
            raise ValueError(_MARK.sub("$[…]", str(error))) from None
        expression._refuse_odd_levels()
        return expression

    @classmethod
    def unrendered(cls, text: str) -> Self:
        """Hold text that Jinja has yet to fill in. It cannot be resolved."""
        return cls(text, None)

    def __str__(self) -> str:
        return self.text

    def __bool__(self) -> bool:
        return bool(self.text)

    def resolve(self, at: datetime) -> Partition:
        return self._filled(lambda date: date.render(at))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(level.column for level in self._levels)

    @property
    def has_dates(self) -> bool:
        return bool(self._dates)

    @property
    def has_range(self) -> bool:
        return any(level.last is not None for level in self._levels)

    @property
    def period(self) -> Period | None:
        """The finest unit of time that it names."""
        return max((date.period for date in self._dates), key=PERIODS.index, default=None)

    @property
    def shape(self) -> str:
        """The same for expressions that name the same run of partitions, whatever their offset or spelling."""
        lengths = {level.column: self._length(level) for level in self._levels}
        levels = sorted(self._filled(lambda date: f"$[{date.format}]").levels, key=lambda level: level.column)
        return "/".join(
            str(level) + ("({}m{}s)".format(*length) if (length := lengths[level.column]) else "") for level in levels
        )

    def start(self, at: datetime) -> datetime:
        """When, on the wall clock, the period that it names begins. For a range, that of its last end."""
        dates = [date for level in self._levels for date in self._dates_in(level.last or level.value)] or [*self._dates]
        if not dates:
            return at.replace(tzinfo=None)
        dates.sort(key=lambda date: -PERIODS.index(date.period))
        fields = [1, 1, 1, 0, 0, 0]
        for position, period in enumerate(PERIODS[: PERIODS.index(dates[0].period) + 1]):
            source = next((date for date in dates if period in date.periods), dates[0])
            fields[position] = getattr(source.moment(at), period)
        year, month, day, hour, minute, second = fields
        return datetime(year, month, min(day, monthrange(year, month)[1]), hour, minute, second)

    def anchored(self, at: datetime) -> "PartitionExpression":
        """Turn a constant date, as Jinja leaves it, into the expression that gives it at `at`, so that it can shift."""
        if self.has_dates or not self:
            return self
        constant = self.resolve(at)
        try:
            moving = self.parse(str(with_date_expressions(constant, at)))
        except ValueError:
            return self
        return moving if moving.has_dates and moving.resolve(at) == constant else self

    @property
    def _levels(self) -> tuple[Level, ...]:
        if self._marked is None:
            raise UsageError(f"the partition '{self.text}' holds Jinja that was not rendered")
        return self._marked.levels

    def _dates_in(self, value: str) -> list[DateExpression]:
        return [self._dates[ord(mark) - _FIRST_MARK] for mark in _MARK.findall(value)]

    def _filled(self, spell: Callable[[DateExpression], str]) -> Partition:
        marks = {_FIRST_MARK + position: spell(date) for position, date in enumerate(self._dates)}
        return Partition(
            tuple(
                Level(level.column, level.value.translate(marks), level.last and level.last.translate(marks))
                for level in self._levels
            )
        )

    def _length(self, level: Level) -> tuple[int, int] | None:
        """The months and seconds between the ends of a range of dates."""
        first, last = self._dates_in(level.value), self._dates_in(level.last or "")
        if not (first and last):
            return None
        return last[-1].offset[0] - first[-1].offset[0], last[-1].offset[1] - first[-1].offset[1]

    def _refuse_odd_levels(self) -> None:
        for level in self._levels:
            if not re.fullmatch(r"\w[\w -]*", level.column) or level.value.startswith("="):
                raise ValueError(f"'{self.text}' is not column=value: for a range, write dt=A..B")
            if level.last is None:
                continue
            if EVERY_VALUE in (level.value, level.last) or ".." in level.last:
                raise ValueError(f"the range of {level.column} needs two ends, and neither may be *")
            length = self._length(level)
            same_format = len({date.format for date in self._dates_in(level.value + level.last)}) == 1
            if length and same_format and min(length) < 0 and max(length) <= 0:
                raise ValueError(f"the range of {level.column} ends before it starts")


def _refuse_odd_text(text: str) -> None:
    if len(text) > LONGEST_PARTITION:
        raise ValueError(f"a partition may have at most {LONGEST_PARTITION:,} characters")
    if "{{" in text or "{%" in text:
        raise ValueError(NO_JINJA)
    if sign := re.search("[＝／＄￥［］【】｛｝＊]", text):
        raise ValueError(f"'{sign[0]}' is a full-width sign: type the ASCII one")
    if re.search(r"[\x00-\x1f]", text) or _MARK.search(text):
        raise ValueError("a partition cannot hold a line break or a control character")
