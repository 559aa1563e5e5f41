"""Which rules to propose, and with what limits. Only volume, NULLs and keys are strong."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from airflow_dq_provider.checks.check import Reading
from airflow_dq_provider.checks.suggest.profile import Candidate, Profiler
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.values import display_share
from airflow_dq_provider.warehouses.catalog import Column, Family
from airflow_dq_provider.warehouses.sql.standard import NUMERIC

_KEY_NAME = re.compile(r"(?:^|_)(?:u?u?id|key|no|pk)$|^uid$", re.IGNORECASE)
_MOST_KEYS = 10
_FEWEST_ROWS = 20  # below which a clean column proves little
_MOST_VALUES = 12
_ROWS_FOR_EACH_VALUE = 50
_FORMATS = ("email", "uuid", "date", "cn_id_card", "cn_mobile", "numeric")
_WEAK = {"strength": "weak"}


@dataclass(frozen=True)
class Suggestion:
    reason: str
    rule: dict[str, Any]


@dataclass(frozen=True)
class Suggester:
    profiler: Profiler
    columns: Sequence[Column]  # without those of the partition
    partitions: Sequence[Partition]  # newest first
    rows: Sequence[int]

    def suggest(self) -> list[Suggestion]:
        found = self.profiler.readings([_rule("null_count", column) for column in self.columns], self.partitions)
        shares = {
            column: [Fraction(_count(one), one.whole) for one in readings]
            for column, readings in zip(self.columns, found, strict=True)
            if readings
        }
        filled = [column for column, its_shares in shares.items() if min(its_shares) < 1]
        suggestions = [self._volume(), *(it for column in shares for it in _nulls(column, max(shares[column])))]
        if sum(self.rows) >= _FEWEST_ROWS:
            complete = [column for column in filled if not any(shares[column])]
            suggestions += [*self._keys(complete), *self._signs(filled), *self._texts(filled)]
        return suggestions

    def _volume(self) -> Suggestion:
        low, high = min(self.rows), max(self.rows)
        rule = {"check": "row_count", "red": f"value < {math.ceil(low / 2)}"}
        # A whole table is expected to grow.
        rule |= {"orange": f"value > {2 * high}"} if self.partitions[0] and low >= _FEWEST_ROWS else {}
        return Suggestion(f"{low:,} to {high:,} rows" if low < high else f"{low:,} rows", rule)

    def _keys(self, columns: Sequence[Column]) -> Iterator[Suggestion]:
        # Each costs a query, so only the likely ones are tried.
        likely = [
            column
            for column in columns
            if column.family is not Family.FLOAT and (column is self.columns[0] or _KEY_NAME.search(column.name))
        ]
        for rule in self._clean([_rule("duplicate_count", column) for column in likely[:_MOST_KEYS]]):
            is_sure = _KEY_NAME.search(rule["column"]) and min(self.rows) >= _FEWEST_ROWS
            yield Suggestion("never repeated", {**rule, **({} if is_sure else _WEAK)})

    def _signs(self, columns: Sequence[Column]) -> Iterator[Suggestion]:
        for rule in self._clean([_rule("invalid_count", c) | {"min": 0} for c in columns if c.family in NUMERIC]):
            yield Suggestion("never negative", {**rule, **_WEAK})

    def _texts(self, columns: Sequence[Column]) -> Iterator[Suggestion]:
        texts = [column for column in columns if column.family is Family.TEXT]
        formatted = set()
        for rule in self._clean([_rule("invalid_count", c) | {"format": name} for c in texts for name in _FORMATS]):
            if rule["column"] not in formatted:
                formatted.add(rule["column"])
                yield Suggestion("always in this format", {**rule, **_WEAK})
        rest = [column for column in texts if column.name not in formatted]
        counts = self.profiler.readings([_rule("distinct_count", column) for column in rest], self.partitions[:1])
        few = [column for column, found in zip(rest, counts, strict=True) if found and _count(found[0]) <= _MOST_VALUES]
        grouped = self.profiler.measure([{"check": "row_count", "group_by": c.name} for c in few], self.partitions)
        for column, findings in zip(few, grouped, strict=True):
            values = sorted({group[0] for groups in findings or () for group in groups if group[0] is not None})
            rule = _rule("invalid_count", column) | {"values": values}
            is_settled = 0 < len(values) <= min(_MOST_VALUES, sum(self.rows) / _ROWS_FOR_EACH_VALUE)
            # Checked again, since a collation may have folded two spellings into one group.
            if is_settled and all(value and value.isprintable() for value in values) and self._clean([rule]):
                yield Suggestion("only these values", rule | _WEAK)

    def _clean(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        return self.profiler.clean(candidates, self.partitions)


def _nulls(column: Column, highest: Fraction) -> Iterator[Suggestion]:
    rule = _rule("null_count", column)
    if not highest:
        yield Suggestion("never NULL", rule)
    elif highest < Fraction(3, 4):
        # Room for a bad day, and never so much that an empty column would pass.
        red = math.ceil(100 * min(max(2 * highest, highest + Fraction(1, 10)), (1 + highest) / 2))
        orange = math.ceil((100 * highest * 3 + red) / 4)
        limits = {"orange": f"value > {orange}%", "red": f"value > {red}%"}
        yield Suggestion(f"at most {display_share(highest)} NULL", rule | limits)


def _rule(check: str, column: Column) -> dict[str, Any]:
    return {"check": check, "column": column.name}


def _count(reading: Reading) -> int:
    assert isinstance(reading.value, int)
    return reading.value
