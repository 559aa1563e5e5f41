"""From what a job ran to its flow: lineage between identified tables, with no literal but partition values."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from airflow_dq_provider.lineage import parse_lineage
from airflow_dq_provider.lineage.ranges import partition_ranges
from airflow_dq_provider.lineage.result import Column, Lineage, Statement
from airflow_dq_provider.lineage.work import Destination, Script, Work
from airflow_dq_provider.model.lineage import CachedTable, Edge, Evidence, Flow, Scan, TableColumn, Written
from airflow_dq_provider.model.partition import Level, Partition
from airflow_dq_provider.model.table import Table

# Quoted text and comments are matched first, so that what is inside them stays.
_PARAMETER = re.compile(r"""('[^']*'|"[^"]*"|--[^\n]*)|%(?:\(\w+\))?s\b""")
# An operator's `database` is then the level above the one that qualifies a table.
_DIALECTS_WITH_SCHEMAS = {"postgres", "redshift", "tsql"}
_FILLING_MODES = {"create", "append", "overwrite", "merge"}


class Catalog(Protocol):
    """What the warehouses behind connection ids are asked."""

    def dialect(self, conn_id: str) -> str | None: ...

    def identify(self, conn_id: str, name: str) -> Table: ...

    def describe(self, conn_id: str, name: str) -> CachedTable | None: ...


@dataclass(frozen=True)
class Findings:
    flow: Flow
    scans: tuple[Scan, ...]
    written: tuple[Written, ...]
    # The tables whose cached columns may be out of date: this work created them, or did not fit them.
    doubted: frozenset[Table]


def examine(work: Work, catalog: Catalog) -> Findings:
    builder = _Builder(catalog)
    for script in work.scripts:
        builder.add_script(script)
    builder.add_declared(work.inlets, work.outlets)
    return builder.findings()


def parse(script: Script, catalog: Catalog) -> Lineage:
    dialect, database = script.dialect or catalog.dialect(script.conn_id), script.database
    if database and dialect in _DIALECTS_WITH_SCHEMAS:
        database += "." + (catalog.identify(script.conn_id, "any").database or "public")
    schema = _Schema(partial(catalog.describe, script.conn_id))
    lineage = parse_lineage(
        "\n;\n".join(_PARAMETER.sub(lambda match: match[1] or "?", piece.sql) for piece in script.pieces),
        dialect=dialect,
        schema=schema,
        variables=script.variables,
        database=database,
    )
    if schema.failure:
        raise schema.failure
    return lineage


class _Schema(Mapping[str, Sequence[str]]):
    """Looks tables up as the parser asks for them. It lists none."""

    def __init__(self, describe: Callable[[str], CachedTable | None]) -> None:
        self._describe = describe
        # The parser would take a store that is down for SQL that it does not understand.
        self.failure: Exception | None = None

    def __getitem__(self, name: str) -> Sequence[str]:
        try:
            found = self._describe(name)
        except Exception as error:
            self.failure, found = error, None
        if found is None:
            raise KeyError(name)
        return found.columns

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0

    def __bool__(self) -> bool:
        return True


@dataclass
class _OpenEdge:
    direct: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    indirect: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    complete: bool = True


class _Builder:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._edges: dict[tuple[Table, Table], _OpenEdge] = defaultdict(_OpenEdge)
        self._scans: list[Scan] = []
        self._written: list[Written] = []
        self._evidence: list[Evidence] = []
        self._problems: list[str] = []
        self._doubted: set[Table] = set()

    def add_script(self, script: Script) -> None:
        conn_id, lineage = script.conn_id, parse(script, self._catalog)
        self._problems += map(str, lineage.problems)
        unsure = {problem.statement for problem in lineage.problems}
        rows = _rows_by_statement(script, lineage)
        for statement in lineage.statements:
            is_sure = not unsure & {0, statement.number}
            self._add_statement(conn_id, statement, is_sure, rows.get(statement.number))
            if script.destination and not statement.writes:
                self._add_transfer(conn_id, statement, is_sure, script.destination)
        if script.destination:
            self._add_destination(script.destination)

    def add_declared(self, inlets: Sequence[Table], outlets: Sequence[Table]) -> None:
        """The SQL knows better: a declaration adds only the tables that the SQL did not show."""
        read, written = {scan.table for scan in self._scans}, {entry.table for entry in self._written}
        for source in read.union(inlets):
            for target in written.union(outlets):
                if source not in read or target not in written:
                    self._edges[source, target].complete = False
        self._scans += [Scan(table) for table in inlets if table not in read]
        self._written += [Written(table, "declared") for table in outlets if table not in written]

    def findings(self) -> Findings:
        edges = tuple(
            Edge(source, target, _in_order(edge.direct), _in_order(edge.indirect), edge.complete)
            for (source, target), edge in sorted(self._edges.items())
        )
        flow = Flow(
            reads=frozenset(scan.table for scan in self._scans) | {edge.source for edge in edges},
            writes=frozenset(entry.table for entry in self._written) | {edge.target for edge in edges},
            edges=edges,
            evidence=tuple(dict.fromkeys(self._evidence)),
            problems=tuple(dict.fromkeys(self._problems)),
        )
        return Findings(flow, tuple(dict.fromkeys(self._scans)), tuple(self._written), frozenset(self._doubted))

    def _add_statement(self, conn_id: str, statement: Statement, is_sure: bool, rows: int | None) -> None:
        identify = partial(self._catalog.identify, conn_id)
        for read in statement.reads:
            described = self._catalog.describe(conn_id, read.table)
            ranges = partition_ranges(read, described.partition_columns) if described else ()
            self._scans.append(Scan(identify(read.table), ranges))
        for write in statement.writes:
            table = identify(write.table)
            counted = rows if write.mode in _FILLING_MODES and len(statement.writes) == 1 else None
            self._written.append(Written(table, write.mode, _partition(write.partition), counted))
            if write.mode in {"create", "view", "move"} or not is_sure:
                self._doubted.add(table)
            if statement.reads and write.mode in _FILLING_MODES | {"view", "update"}:
                self._evidence.append(_evidence(table, statement, identify, is_sure))
        if not is_sure:
            self._doubted.update(identify(read.table) for read in statement.reads)
        for source, target in statement.column_edges:
            self._edges[identify(source.table), identify(target.table)].direct[source.name].add(target.name)
        for source, name, clause in statement.indirect_edges:
            self._edges[identify(source.table), identify(name)].indirect[source.name].add(clause)
        moves = any(write.mode == "move" for write in statement.writes)
        for source_name, name in statement.table_edges:
            edge = self._edges[identify(source_name), identify(name)]
            edge.complete &= is_sure and bool(edge.direct or not moves)

    def _add_transfer(self, conn_id: str, query: Statement, is_sure: bool, destination: Destination) -> None:
        identify = partial(self._catalog.identify, conn_id)
        target = self._catalog.identify(destination.conn_id, destination.table)
        names = self._destination_columns(destination, query)
        fits = len(names) == len(query.outputs) and all(output.name != "*" for output in query.outputs)
        for read in query.reads:
            self._edges[identify(read.table), target].complete &= is_sure and fits
        for output, name in zip(query.outputs, names, strict=True) if fits else ():
            for source in output.sources:
                self._edges[identify(source.table), target].direct[source.name].add(name)
        keys = {column for join in query.joins for pair in join.keys for column in pair}
        # A bare query does not say in which clause it uses its other columns, nor which of its outputs it groups by.
        others = query.used if query.grouped else query.used.difference(*(output.sources for output in query.outputs))
        clauses = dict.fromkeys(others, "group" if query.grouped else "join")
        for source, clause in (clauses | dict.fromkeys(keys, "join") | dict.fromkeys(query.filters, "filter")).items():
            self._edges[identify(source.table), target].indirect[source.name].add(clause)

    def _destination_columns(self, destination: Destination, query: Statement) -> Sequence[str]:
        if destination.columns:
            return [name.strip('`"').lower() for name in destination.columns]
        if described := self._catalog.describe(destination.conn_id, destination.table):
            fixed = {column for column, _ in destination.partition}
            return [name for name in described.columns if name not in fixed]
        return [output.name for output in query.outputs if output.name] if destination.keeps_names else []

    def _add_destination(self, destination: Destination) -> None:
        table = self._catalog.identify(destination.conn_id, destination.table)
        self._written.append(Written(table, "append", _partition(destination.partition)))


def _rows_by_statement(script: Script, lineage: Lineage) -> dict[int, int]:
    """A driver's count speaks for a statement only where that was sent alone."""
    rows_at: dict[int, int] = {}
    first_line = 1
    for sql, rows in script.pieces:
        separator_line = first_line + sql.count("\n") + 1
        if rows is not None and ";" not in sql.strip().rstrip(";"):
            rows_at |= dict.fromkeys(range(first_line, separator_line), rows)
        first_line = separator_line + 1
    return {statement.number: rows_at[statement.line] for statement in lineage.statements if statement.line in rows_at}


def _evidence(table: Table, statement: Statement, identify: Callable[[str], Table], is_sure: bool) -> Evidence:
    def placed(column: Column) -> TableColumn:
        return identify(column.table), column.name

    def all_placed(columns: Iterable[Column]) -> tuple[TableColumn, ...]:
        return tuple(sorted(map(placed, columns)))

    return Evidence(
        table,
        plain_copy=statement.plain_copy,
        grouped=statement.grouped,
        joins=len(statement.joins),
        join_keys=tuple((placed(left), placed(right)) for join in statement.joins for left, right in join.keys),
        filters=all_placed(statement.filters),
        # Where a column was not resolved, none can be said to be selected in vain.
        selected=all_placed(statement.selected if is_sure else ()),
        used=all_placed(statement.used),
    )


def _partition(levels: Iterable[tuple[str, str]]) -> Partition:
    """A value that is still a variable or a parameter fixes nothing."""
    return Partition(tuple(Level(column, value) for column, value in levels if "${" not in value and value != "?"))


def _in_order(columns: Mapping[str, set[str]]) -> dict[str, list[str]]:
    return {name: sorted(values) for name, values in sorted(columns.items())}
