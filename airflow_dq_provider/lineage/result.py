"""What parsing a SQL script yields.

Names are lower case and unquoted. A table is ``db.table``, ``catalog.db.table``, or ``table`` where the database
is unknown. Tables that live only inside the script (temporary, or created and then dropped) are never named: what
flows through them is credited to the statement that reads them. A table that is written and then renamed goes by
its last name.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Literal, NamedTuple

Clause = Literal["filter", "join", "group"]
Operator = Literal["in", "<", "<=", ">", ">="]
WriteMode = Literal["create", "view", "append", "overwrite", "update", "merge", "delete", "truncate", "move"]
ProblemKind = Literal["syntax", "unsupported", "limit", "variable", "ambiguous", "unknown_column", "unknown_schema"]


class Column(NamedTuple):
    """A table's column. ``str()`` gives ``table.column``."""

    table: str
    name: str

    def __str__(self) -> str:
        return f"{self.table}.{self.name}"


class ColumnEdge(NamedTuple):
    """The source is in the expression that computes the target, CASE conditions and window keys included."""

    source: Column
    target: Column


class IndirectEdge(NamedTuple):
    """The source decides which rows reach the target *table*, and so can change any of its columns.

    ``filter`` is WHERE, HAVING, QUALIFY, the right side of EXCEPT, and ORDER BY under a LIMIT.
    """

    source: Column
    target: str
    clause: Clause


class Predicate(NamedTuple):
    """A column compared with constants. Equality is ``in`` with one value, and BETWEEN is two predicates.

    The values are the SQL's own literals, as text. Store them only for partition columns.
    """

    column: str
    operator: Operator
    values: tuple[str, ...]


class Read(NamedTuple):
    """One scan of a table. A table that is scanned in several ways has several.

    Every row that matters to the statement meets all the ``predicates``. Conditions that cannot be put that way are
    left out, so the predicates may describe more rows than were read, but never fewer. ``opaque`` names the columns
    that such conditions mention (``dt = current_date``): the range read of those is unknown, not unlimited.
    """

    table: str
    predicates: tuple[Predicate, ...] = ()
    opaque: frozenset[str] = frozenset()


class Write(NamedTuple):
    """A table written.

    ``partition`` holds the static (column, value) pairs of the PARTITION clause, in order, and ``dynamic`` its columns
    whose values come from the data. With no such clause both are empty, though the table may well be partitioned.
    ``move`` is a rename or an exchange of partitions.
    """

    table: str
    mode: WriteMode
    partition: tuple[tuple[str, str], ...] = ()
    dynamic: tuple[str, ...] = ()


class Join(NamedTuple):
    """A join, with the pairs of table columns that it compares for equality as they are, with no cast or function."""

    kind: str
    """``inner``, ``left``, ``right``, ``full``, ``cross``, ``semi`` or ``anti``."""
    keys: tuple[tuple[Column, Column], ...] = ()


class Output(NamedTuple):
    """A column of a query's result. ``name`` is empty for an unnamed expression, and ``*`` for an unexpanded star."""

    name: str
    sources: frozenset[Column]


class Problem(NamedTuple):
    """Something that was not understood. The message may name tables and columns, and never quotes a literal."""

    statement: int
    """Counted from 1. It is 0 for the script as a whole."""
    line: int
    kind: ProblemKind
    message: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.message}"


@dataclass(frozen=True, slots=True)
class Statement:
    """The lineage of a statement that reads or writes tables. A multi-insert gives one for each branch."""

    number: int
    """Its place in the script, counted from 1."""
    line: int
    reads: tuple[Read, ...] = ()
    writes: tuple[Write, ...] = ()
    table_edges: frozenset[tuple[str, str]] = frozenset()
    """Pairs of source and target table."""
    column_edges: frozenset[ColumnEdge] = frozenset()
    indirect_edges: frozenset[IndirectEdge] = frozenset()
    outputs: tuple[Output, ...] = ()
    """The result's columns, in order, if the statement is a bare query."""
    joins: tuple[Join, ...] = ()
    filters: frozenset[Column] = frozenset()
    """The columns of its ``filter`` clauses, at any depth."""
    grouped: bool = False
    """Whether it has GROUP BY, DISTINCT or an aggregate, at any depth."""
    selected: frozenset[Column] = frozenset()
    """The table columns that some select list mentions, at any depth."""
    used: frozenset[Column] = frozenset()
    """The table columns that reach the output, or a filter, join or grouping. ``selected - used`` was read in vain."""
    plain_copy: bool = False
    """Whether it only moves columns of one table: no join, grouping, set operation or computed column.

    It may still filter: see ``filters``.
    """


@dataclass(frozen=True)
class Lineage:
    """The lineage of a script: its statements, and their sum."""

    statements: tuple[Statement, ...] = ()
    problems: tuple[Problem, ...] = ()

    @cached_property
    def reads(self) -> frozenset[str]:
        return frozenset(read.table for statement in self.statements for read in statement.reads)

    @cached_property
    def writes(self) -> frozenset[str]:
        return frozenset(write.table for statement in self.statements for write in statement.writes)

    @cached_property
    def table_edges(self) -> frozenset[tuple[str, str]]:
        return frozenset(chain.from_iterable(statement.table_edges for statement in self.statements))

    @cached_property
    def column_edges(self) -> frozenset[ColumnEdge]:
        return frozenset(chain.from_iterable(statement.column_edges for statement in self.statements))

    @cached_property
    def indirect_edges(self) -> frozenset[IndirectEdge]:
        return frozenset(chain.from_iterable(statement.indirect_edges for statement in self.statements))

    @cached_property
    def columns(self) -> frozenset[tuple[str, str]]:
        """The column edges as pairs of ``table.column``, source then target."""
        return frozenset((str(source), str(target)) for source, target in self.column_edges)
