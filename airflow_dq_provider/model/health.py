"""Health scores: of a feature, a table and a group of tables."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from airflow_dq_provider.model.table import Table

DIMENSIONS: Mapping[str, tuple[str, ...]] = {
    "specification": (
        "technical_owner",
        "business_owner",
        "department",
        "partitioned",
        "naming",
        "layering",
        "table_comment",
        "column_comments",
    ),
    "storage": ("lifecycle",),
    "compute": (
        "location_exists",
        "produces_data",
        "is_read",
        "runs_cleanly",
        "not_duplicated",
        "owner_consistent",
        "not_trivial",
        "no_brute_scan",
        "join_types_match",
        "no_skew",
        "columns_pruned",
    ),
    "quality": ("timeliness_monitored", "table_rules", "column_rules", "timeliness_sla", "table_sla", "column_sla"),
    "security": ("classified", "graded", "columns_graded"),
}
FEATURES = tuple(feature for features in DIMENSIONS.values() for feature in features)
GROUPINGS = ("owner", "team", "business_unit", "department")
COMPANY = "company"  # the grouping, and the name of its one group, that holds every table
UNASSIGNED = "(none)"  # the group of the tables that name none
GRADES = {"excellent": 90, "good": 75, "fair": 60, "poor": 30, "critical": 0}


def grade(score: float | None) -> str | None:
    return None if score is None else next(name for name, lowest in GRADES.items() if score >= lowest)


def weight(size: int | None) -> float:
    """A table's weight in a group's score. One of unknown size weighs as much as an empty one."""
    return float(((size or 0) + 1) ** (1 / 3))


def weighted_mean(pairs: Iterable[tuple[float | None, float]]) -> float | None:
    """The mean of (value, weight) pairs, leaving out the values that are not measured."""
    known = [(value, its_weight) for value, its_weight in pairs if value is not None]
    total = sum(its_weight for _, its_weight in known)
    return sum(value * its_weight for value, its_weight in known) / total if total else None


def display_score(score: float) -> str:
    return f"{score:.1f}"


def rounded(score: float | None) -> float | None:
    return None if score is None else round(score, 2)


class Feature(NamedTuple):
    """`value` is between 0 and 1, or None for "not measured": `evidence` then says why, and `fix` how to supply it."""

    value: float | None
    evidence: str
    fix: str | None = None
    points: float = 0  # what the table's score would gain if the value were 1


@dataclass(frozen=True, kw_only=True)
class Scores:
    score: float | None
    dimensions: Mapping[str, float | None]

    @property
    def grade(self) -> str | None:
        return grade(self.score)

    def to_dict(self) -> dict[str, Any]:
        return {"score": self.score, "grade": self.grade, "dimensions": dict(self.dimensions)}


@dataclass(frozen=True, kw_only=True)
class TableHealth(Scores):
    """`features` and `dag_ids` are empty in a ranking, which does not load them."""

    table: Table
    day: str  # of the score, as 2026-01-02
    bytes: int | None
    groups: Mapping[str, str]  # by grouping
    features: Mapping[str, Feature]
    dag_ids: tuple[str, ...] = ()  # whose tasks or results the features may quote

    def to_dict(self) -> dict[str, Any]:
        identity = {"table": str(self.table), "warehouse": self.table.warehouse, "day": self.day, "bytes": self.bytes}
        features = {name: feature._asdict() for name, feature in self.features.items()}
        return identity | super().to_dict() | dict(self.groups) | ({"features": features} if features else {})

    def fix(self, feature: str, total_weight: float) -> "Fix":
        """`total_weight` is that of all the tables in the overall score."""
        _, evidence, fix, points = self.features[feature]
        overall = points * weight(self.bytes) / total_weight
        return Fix(self.table, self.groups["owner"], feature, evidence, fix or "", points, overall, self.dag_ids)


@dataclass(frozen=True, kw_only=True)
class GroupHealth(Scores):
    by: str  # one of GROUPINGS, or COMPANY
    name: str
    tables: int
    bytes: int

    def to_dict(self) -> dict[str, Any]:
        return {"by": self.by, "name": self.name, "tables": self.tables, "bytes": self.bytes} | super().to_dict()


@dataclass(frozen=True)
class Fix:
    """One feature of one table that is below 1."""

    table: Table
    owner: str
    feature: str
    evidence: str
    fix: str
    points: float  # on the table's score
    company_points: float
    dag_ids: tuple[str, ...]  # as in `TableHealth`

    def to_dict(self) -> dict[str, Any]:
        values = {name: value for name, value in vars(self).items() if name != "dag_ids"}
        return values | {"table": str(self.table), "warehouse": self.table.warehouse}


class Fall(NamedTuple):
    table: Table
    before: float
    after: float


class Problem(NamedTuple):
    """A table, or with no `table` a whole database, that could not be read."""

    warehouse: str
    database: str
    table: str
    message: str

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"

    def may_concern(self, table: Table) -> bool:
        """`warehouse` is left aside, since it is a connection's id where that could not be opened."""
        return self.database in {"", table.database} and self.table.lower() in {"", table.name, str(table)}

    @property
    def place(self) -> str:
        name = ".".join(part for part in (self.database, self.table) if part)
        return f"{name} in {self.warehouse}" if name else self.warehouse
