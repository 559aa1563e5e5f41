"""Where a statement's rows go: into a stored table, or into one that lives only inside the script."""

from collections.abc import Iterable, Sequence

from airflow_dq_provider.lineage.parsing.lifetimes import Lifetimes
from airflow_dq_provider.lineage.parsing.markers import UNSET
from airflow_dq_provider.lineage.parsing.relations import (
    NOTHING,
    Facts,
    Field,
    NamedQuery,
    Relation,
    merge,
    unknown_columns,
)
from airflow_dq_provider.lineage.parsing.session import Session
from airflow_dq_provider.lineage.parsing.summary import summarise
from airflow_dq_provider.lineage.result import Statement, Write, WriteMode

PartitionSpec = Sequence[tuple[str, str | None]]
"""The columns of a PARTITION clause, with their values where those are constant."""


class Targets:
    """Collects the statements of a script."""

    def __init__(self, session: Session, lifetimes: Lifetimes) -> None:
        self.session = session
        self.step = 0
        self._lifetimes = lifetimes
        self._statements: list[Statement] = []
        self._fillings: list[tuple[int, int, Facts]] = []
        self._credited: set[Facts] = set()
        self._settled: set[Facts] = set()

    def last_name(self, table: str) -> str | None:
        return self._lifetimes.last_name(table, self.step)

    def columns(self, table: str) -> list[str] | None:
        if transient := self.session.transient.get(table):
            fields = transient.relation.fields()
            return None if any(each.rest for each in fields) else [each.name for each in fields] or None
        columns = self.session.columns(table)
        return list(columns) if columns else None

    def create(self, table: str, facts: Facts, fields: list[Field], mode: WriteMode, is_temporary: bool) -> None:
        if is_temporary or self.last_name(table) is None:
            self._fill(table, facts, fields or [unknown_columns(NOTHING)])
            return
        self.session.transient.pop(table, None)
        self.write(table, facts, fields, mode)

    def write(
        self, table: str, facts: Facts, fields: list[Field], mode: WriteMode, partition: PartitionSpec = ()
    ) -> None:
        """``fields`` are named after the table's columns."""
        session = self.session
        if transient := session.transient.get(table):
            held = transient.relation.fields()
            if mode in ("overwrite", "truncate") and not partition:
                held = [Field(each.name) for each in held if not each.rest]
            else:
                facts.includes.append(transient.facts)
            by_name: dict[str, list[Field]] = {}
            for each in held + fields:
                by_name.setdefault(each.name, []).append(each)
            self._fill(table, facts, [merge(same) for same in by_name.values()])
            return
        session.report_unknown(fields)
        if any(each.sources and not each.name for each in fields):
            session.report("unknown_schema", f"a column written to {table} has no name that is known")
        name = session.last_names[table] = self.last_name(table) or table
        static = tuple((column, value) for column, value in partition if value is not None and UNSET not in value)
        dynamic = tuple(column for column, _ in partition if column not in dict(static))
        self._add(facts, summarise(session, facts, fields, Write(name, mode, static, dynamic)))

    def read(self, facts: Facts, outputs: Iterable[Field] = (), is_query: bool = False) -> None:
        self._add(facts, summarise(self.session, facts, list(outputs), None, is_query))

    def credit_unused(self) -> None:
        """A temporary table that nothing used was still filled by reading other tables."""
        session = self.session
        for session.number, session.line, facts in reversed(self._fillings):
            if facts not in self._credited:
                self.read(facts, [Field("", frozenset(facts.selected))])

    def statements(self) -> tuple[Statement, ...]:
        return tuple(sorted(self._statements, key=lambda statement: statement.number))

    def _add(self, facts: Facts, statement: Statement) -> None:
        self._credited.update(facts.reachable())
        if statement.reads or statement.writes or statement.outputs:
            self._statements.append(statement)

    def _fill(self, table: str, facts: Facts, fields: list[Field]) -> None:
        session = self.session
        session.budget.spend(len(fields))
        facts.opaque |= session.doubtful
        for part in facts.reachable(skip=self._settled):
            self._settled.add(part)
            for scan in part.scans:
                scan.settle()
        session.transient[table] = NamedQuery(Relation(fields), facts)
        self._fillings.append((session.number, session.line, facts))
