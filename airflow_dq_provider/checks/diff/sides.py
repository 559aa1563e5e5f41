"""Each table as fingerprints of its rows, which any two engines agree on."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from airflow_dq_provider.checks.scope import Scope
from airflow_dq_provider.warehouses.catalog import Column, Family
from airflow_dq_provider.warehouses.sql import nodes
from airflow_dq_provider.warehouses.sql.canonical import Canonical, Form, shared_form


class Differences(NamedTuple):
    missing: int = 0  # only in the other table
    extra: int = 0
    changed: int = 0


class Compared(NamedTuple):
    column: Column
    form: Form
    zone_of: datetime


def pair_up(own: Sequence[Column], other: Sequence[Column], at: datetime) -> tuple[list[Compared], list[Compared]]:
    pairs = []
    for pair in zip(own, other, strict=True):
        # A zone-less time is in the monitor's zone. Two instants meet in UTC, where no hour comes twice.
        zone_of = at.astimezone(UTC) if {column.family for column in pair} == {Family.TIMESTAMP_TZ} else at
        pairs.append([Compared(column, shared_form(*pair), zone_of) for column in pair])
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


@dataclass(frozen=True)
class Side:
    """Its properties are rendered SQL."""

    scope: Scope
    groups: Sequence[Compared]
    keys: Sequence[Compared]
    values: Sequence[Compared]
    tolerance: Decimal

    @cached_property
    def key_texts(self) -> list[str]:
        return [self._canonical.text(*key) for key in self.keys]

    @cached_property
    def key_hash(self) -> str:
        return self._canonical.hash([self._canonical.text(*key) for key in (*self.groups, *self.keys)])

    @cached_property
    def row_hash(self) -> str:
        """Rows of one hash are equal within the tolerance. Where there is one, others may be too."""
        near = [self._canonical.rounded(it.column, it.form, self.tolerance, it.zone_of) for it in self._tolerant]
        exact = [self._canonical.text(*it) for it in (*self.groups, *self.keys, *self._strict)]
        return self._canonical.hash([*exact, *near])

    @cached_property
    def strict_hash(self) -> str:
        """All of the row that `numbers` leaves out."""
        kinds = [self._canonical.kind(it.column) for it in self._tolerant]
        return self._canonical.hash([*(self._canonical.text(*it) for it in self._strict), *kinds])

    @cached_property
    def numbers(self) -> list[str]:
        return [self._canonical.number(it.column) for it in self._tolerant]

    @cached_property
    def group_names(self) -> list[str]:
        return [self.scope.sql.render(group) for group in self.scope.groups]

    def select(self, values: dict[str, str]) -> str:
        """The side's rows, as these expressions by their names."""
        named = [nodes.alias(nodes.verbatim(value), name) for name, value in values.items()]
        return self.scope.sql.render(nodes.select(named, self.scope.table, self.scope.kept))

    @cached_property
    def _tolerant(self) -> list[Compared]:
        is_number = {"number", "double"} if self.tolerance else set()
        return [it for it in self.values if it.form in is_number]

    @cached_property
    def _strict(self) -> list[Compared]:
        return [it for it in self.values if it not in self._tolerant]

    @cached_property
    def _canonical(self) -> Canonical:
        return Canonical(self.scope.sql)


def numbered(prefix: str, values: Sequence[str]) -> dict[str, str]:
    return {f"{prefix}{position}": value for position, value in enumerate(values)}
