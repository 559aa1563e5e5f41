"""A resolved partition."""

import re
from dataclasses import dataclass
from typing import Self

EVERY_VALUE = "*"
# A value may hold a slash (`dt=2026/01/02`), so only a slash before `name=` starts a level.
_LEVEL_START = re.compile(r"/(?=[^/=\[\]{}]+=)")


@dataclass(frozen=True)
class Level:
    """One partition column with a value, `*`, or the range from `value` to `last`."""

    column: str
    value: str
    last: str | None = None

    def __str__(self) -> str:
        return f"{self.column}={self.value}" + ("" if self.last is None else f"..{self.last}")


@dataclass(frozen=True)
class Partition:
    """With no levels, the whole table."""

    levels: tuple[Level, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `dt=20260102/hh=00..23`. Raises ValueError."""
        levels = [_parse_level(part) for part in _LEVEL_START.split(text.strip().strip("/"))] if text.strip() else []
        if len({level.column for level in levels}) < len(levels):
            raise ValueError(f"'{text}' names a column twice")
        return cls(tuple(levels))

    def __str__(self) -> str:
        return "/".join(map(str, self.levels))

    def __bool__(self) -> bool:
        return bool(self.levels)

    @property
    def key(self) -> str:
        """The spelling in the store, which does not depend on the order of the levels."""
        return "/".join(str(level) for level in sorted(self.levels, key=lambda level: level.column))


def _parse_level(text: str) -> Level:
    column, equals, value = (part.strip() for part in text.partition("="))
    if not (column and equals and value):
        raise ValueError(f"'{text}' is not column=value")
    if re.search(r"(,|\sand\s)\s*\w+\s*=", value, re.IGNORECASE):
        raise ValueError(f"'{text}' holds several levels: join them with '/'")
    first, dots, last = (_unquote(part.strip()) for part in value.partition(".."))
    if dots and not (first and last):
        raise ValueError(f"'{text}' is a range with one end missing")
    return Level(column.strip('`"').lower(), first, last if dots else None)


def _unquote(value: str) -> str:
    return value[1:-1] if len(value) > 2 and value[0] == value[-1] and value[0] in "'\"" else value
