"""Recognising the date in a constant partition."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from airflow_dq_provider.model.partition import Level, Partition

_LETTERS = ("yyyy", "mm", "dd", "hh24", "mi", "ss")
# The columns that may hold each of those alone.
_COLUMNS = ("y|yr|yyyy|year", "m|mm|mon|month", "d|dd|day", "h|hh|hr|hour", "mi|mm|min|minute", "ss|sec|second")
_TIME_COLUMN = re.compile(r"(?:\w*_)?(?:dt|ds|pt|ym|y|yr|yyyy|mon|\w*(?:date|day|month|year|time|hour))(?:_\w*)?")
_TIME = re.compile(r"(19[7-9]\d|20\d\d)" + r"(?:([-/_: T]?)(\d\d))?" * 5, re.ASCII)


def with_date_expressions(partition: Partition, at: datetime) -> Partition:
    """Spell the partition's date relative to `at`. Raises ValueError if what looks like a date is none."""
    dated = [level for level in partition.levels if _is_dated(level)]
    if not dated:
        return partition
    main = max(dated, key=lambda level: (bool(_TIME_COLUMN.fullmatch(level.column)), len(level.value)))
    spelling, fields = _read(main.value)
    if main.last is not None:
        last_spelling, last_fields = _read(main.last)
        first, last = f"$[{spelling}{_offset(fields, at)}]", f"$[{last_spelling}{_offset(last_fields, at)}]"
        return Partition(tuple(Level(main.column, first, last) if one is main else one for one in partition.levels))
    spellings = {main.column: spelling}
    while len(fields) < len(_LETTERS) and (finer := _finer_level(partition, len(fields), spellings)):
        spellings[finer.column] = _LETTERS[len(fields)]
        fields.append(int(finer.value))
    # Such as the month in month=202601/dt=20260102.
    spellings |= {
        level.column: _read(level.value)[0]
        for level in dated
        if level.last is None and _TIME_COLUMN.fullmatch(level.column) and _starts(fields, _read(level.value)[1])
    }
    offset = _offset(fields, at)
    return Partition(
        tuple(
            replace(level, value=f"$[{spellings[level.column]}{offset}]") if level.column in spellings else level
            for level in partition.levels
        )
    )


def _is_dated(level: Level) -> bool:
    """Fewer than eight digits may as well be a shop's number, unless the column's name says otherwise."""
    is_spelt_so = all(_TIME.fullmatch(end) for end in (level.value, level.last or level.value))
    return is_spelt_so and (len(level.value) > len("yyyymm") or bool(_TIME_COLUMN.fullmatch(level.column)))


def _starts(fields: list[int], beginning: list[int]) -> bool:
    return fields[: len(beginning)] == beginning


def _read(value: str) -> tuple[str, list[int]]:
    pieces = [("", value[:4]), *re.findall(r"(\D?)(\d\d)", value[4:])]
    spelling = "".join(gap + letters for (gap, _), letters in zip(pieces, _LETTERS, strict=False))
    return spelling, [int(digits) for _, digits in pieces]


def _finer_level(partition: Partition, position: int, taken: dict[str, str]) -> Level | None:
    for level in partition.levels:
        is_free = level.column not in taken and level.last is None
        if is_free and re.fullmatch(rf"(?:\w*_)?(?:{_COLUMNS[position]})=[0-9]{{2}}", str(level)):
            return level
    return None


def _offset(fields: list[int], at: datetime) -> str:
    year, month, day, hour, minute, second = *fields, *at.timetuple()[len(fields) : 6]
    if len(fields) <= 2:
        return f"{(year - at.year) * 12 + month - at.month:+}m"
    wall = datetime(year, month, day, hour, minute, second, at.microsecond)
    days = int((wall - at.replace(tzinfo=None)).total_seconds() / 86_400)
    if len(fields) == 3:
        return f"{days:+}d"
    whole_days_away = at + timedelta(days=days) if days else at
    elapsed = wall.replace(tzinfo=at.tzinfo).astimezone(UTC) - whole_days_away.astimezone(UTC)
    return f"{days:+}d{round(elapsed.total_seconds()):+}s"
