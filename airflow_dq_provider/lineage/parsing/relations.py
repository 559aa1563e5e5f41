"""Tables, subqueries and their columns, as the walk sees them."""

from collections.abc import Callable, Collection, Container, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from airflow_dq_provider.lineage.result import Clause, Column, Join, Predicate

Sources = frozenset[Column]
NOTHING: Sources = frozenset()


class Rest(NamedTuple):
    """Any number of columns whose names are not known: a star over a table with no schema, or a table function.

    A column of it comes from the column of that name in each of the ``scans``, and from the field's own sources.
    """

    scans: frozenset["Scan"] = frozenset()
    likely: frozenset[str] = frozenset()
    excluded: frozenset[str] = frozenset()


class Field:
    """A column of a relation. ``origins`` are the scanned columns that it carries unchanged. It is never modified."""

    __slots__ = ("name", "origins", "rest", "sources")

    def __init__(
        self,
        name: str,
        sources: Sources = NOTHING,
        origins: Collection[tuple["Scan", Column]] = (),
        rest: Rest | None = None,
    ) -> None:
        self.name = name
        self.sources = sources
        self.origins = origins
        self.rest = rest

    def named(self, name: str) -> "Field":
        return self if name == self.name else Field(name, self.sources, self.origins)

    def without(self, names: Iterable[str]) -> "Field":
        """The same, less any unknown columns of these names."""
        if not self.rest:
            return self
        return Field("*", self.sources, rest=self.rest._replace(excluded=self.rest.excluded.union(names)))

    def member(self, name: str) -> "Field":
        """The column of that name among these unknown ones."""
        scans = self.rest.scans if self.rest else ()
        return merge([Field(name, self.sources), *(scan.column(name) for scan in scans)])


def merge(fields: Sequence[Field]) -> Field:
    """The column that has the rows of all these, under the name of the first."""
    first = fields[0]
    rest = first.rest
    if rest:
        rest = rest._replace(scans=rest.scans.union(*(each.rest.scans for each in fields if each.rest)))
    return Field(first.name, sources_of(fields), {origin for each in fields for origin in each.origins}, rest)


def sources_of(fields: Iterable[Field]) -> Sources:
    return NOTHING.union(*[each.sources for each in fields])


def unknown_columns(sources: Sources, likely: Iterable[str] = ()) -> Field:
    return Field("*", sources, rest=Rest(likely=frozenset(likely)))


class Relation:
    """The rows of a query or table function."""

    listed: dict[str, None] | None = None
    """A stored table's columns, once they have been asked for."""
    inputs: Sequence["Relation"] = ()
    is_sealed = False

    def __init__(self, fields: list[Field], inputs: Sequence["Relation"] = ()) -> None:
        self._fields = fields
        self._index: dict[str, list[Field]] | None = None
        self.inputs = inputs

    def fields(self) -> list[Field]:
        return self._fields

    def known(self, name: str) -> Sequence[Field]:
        """The columns that certainly have this name. The name ``*`` gives the runs of unknown columns."""
        if self._index is None:
            self._index = {}
            for at, each in enumerate(self._fields):
                # Hive calls a column with no name after its position.
                self._index.setdefault(each.name or f"_c{at}", []).append(each)
        return self._index.get(name, ())

    def possible(self, name: str) -> list[Field]:
        """The runs of unknown columns that may hold this name."""
        return [each for each in self.known("*") if each.rest and name not in each.rest.excluded]

    def candidates(self, name: str) -> Sequence[Field]:
        """The columns that have this name or, failing that, may have it."""
        return self.known(name) or [each.member(name) for each in self.possible(name)]

    def seal(self) -> None:
        """Note that a filter on these rows does not limit what is scanned, as under a LIMIT or when they are reused."""
        pending: list[Relation] = [self]
        while pending:
            relation = pending.pop()
            if not relation.is_sealed:
                relation.is_sealed = True
                pending.extend(relation.inputs)


@lru_cache(maxsize=4096)
def _column(table: str, name: str) -> tuple[Column, Sources]:
    """A script mentions the same columns again and again."""
    column = Column(table, name)
    return column, frozenset((column,))


class Scan(Relation):
    """One mention of a stored table. Its columns are asked for only when they are needed."""

    def __init__(self, table: str, name_now: str, columns_of: Callable[[str], dict[str, None] | None]) -> None:
        """``table`` is the name that it has when the script ends."""
        self.table = table
        self._name_now = name_now
        self._columns_of = columns_of
        self.predicates: list[Predicate] = []
        self.inherited: list[Predicate] = []
        """Predicates of enclosing queries. They hold unless the scan is sealed."""

    def settle(self) -> None:
        """The scan has filled a temporary table, so no later filter can limit it."""
        if not self.is_sealed:
            self.predicates += self.inherited
            self.inherited = []
            self.is_sealed = True

    def column(self, name: str) -> Field:
        column, sources = _column(self.table, name)
        return Field(name, sources, ((self, column),))

    def fields(self) -> list[Field]:
        columns = self._ask()
        if columns is None:
            return [Field("*", rest=Rest(frozenset((self,))))]
        return [self.column(name) for name in columns]

    def known(self, name: str) -> Sequence[Field]:
        return (self.column(name),) if name in (self.listed or self._ask() or ()) else ()

    def _ask(self) -> dict[str, None] | None:
        self.listed = self._columns_of(self._name_now)
        return self.listed

    def possible(self, name: str) -> list[Field]:
        return self.fields() if self._ask() is None else []


@dataclass(eq=False, slots=True)
class Facts:
    """What a statement, a CTE or a temporary table does, besides computing its columns."""

    scans: list[Scan] = field(default_factory=list)
    includes: list["Facts"] = field(default_factory=list)
    """Those of the CTEs and temporary tables that it reads."""
    deciding: dict[Clause, set[Column]] = field(
        default_factory=lambda: {"filter": set(), "join": set(), "group": set()}
    )
    opaque: set[Column] = field(default_factory=set)
    selected: set[Column] = field(default_factory=set)
    joins: list[Join] = field(default_factory=list)
    is_grouped: bool = False
    is_computed: bool = False

    def reachable(self, skip: Container["Facts"] = ()) -> list["Facts"]:
        found, seen = [self], {self}
        for facts in found:
            for included in facts.includes:
                if included not in seen and included not in skip:
                    seen.add(included)
                    found.append(included)
        return found


@dataclass(eq=False)
class NamedQuery:
    """A CTE or a temporary table. It is resolved once, however often it is read."""

    relation: Relation
    facts: Facts
    uses: int = 0

    def read_by(self, facts: Facts) -> Relation:
        self.uses += 1
        if self.uses > 1:
            self.relation.seal()
        facts.includes.append(self.facts)
        return self.relation
