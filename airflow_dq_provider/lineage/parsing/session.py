"""What one statement of a script leaves for the next: the database, and the tables made so far."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from sqlglot import exp

from airflow_dq_provider.lineage.parsing.limits import MAX_COLUMNS, Budget, Refusal
from airflow_dq_provider.lineage.parsing.markers import UNSET
from airflow_dq_provider.lineage.parsing.relations import Field, NamedQuery, Scan
from airflow_dq_provider.lineage.result import Column, Problem, ProblemKind

_FILE_FORMATS = frozenset(("parquet", "orc", "csv", "json", "text", "avro", "delta", "binaryfile"))


def written_name(table: exp.Expr) -> str:
    """A table's name as the SQL gives it."""
    if not isinstance(table, exp.Table) or not (name := table.name):
        raise Refusal("unsupported", "a table's name is not understood")
    if table.args.get("catalog"):
        name = ".".join([part.name for part in table.parts])
    elif database := table.db:
        name = f"{database}.{name}"
    return name.lower()


def qualify(name: str, database: str | None) -> str:
    if "." not in name and database:
        name = f"{database}.{name}"
    if UNSET in name:
        raise Refusal("variable", "a table's name is not known, so the statement is skipped")
    return name


@lru_cache(maxsize=256)
def _lower_case(columns: tuple[str, ...]) -> dict[str, None] | None:
    return dict.fromkeys(map(str.lower, columns)) or None


class Session:
    def __init__(self, dialect: str, schema: Mapping[str, Sequence[str]] | None) -> None:
        self.dialect = dialect
        self.has_lateral_aliases = dialect in ("spark", "databricks", "duckdb", "snowflake", "redshift", "clickhouse")
        self.has_aliases_in_where = dialect not in ("hive", "spark", "postgres", "mysql", "trino", "presto")
        self.has_row_values = dialect in ("postgres", "duckdb")
        self.is_hive_like = dialect in ("hive", "spark", "spark2", "databricks")
        self.database: str | None = None
        self.number = self.line = 0
        self.problems: dict[Problem, None] = {}
        self.doubtful: set[Column] = set()
        """The columns that an ambiguous name in this statement may have meant."""
        self.budget = Budget()
        self.transient: dict[str, NamedQuery] = {}
        self.last_names: dict[str, str] = {}
        """For each table written so far, the name that it has when the script ends."""
        self._schema = {} if schema is None else schema
        self._columns: dict[str, dict[str, None] | None] = {}

    def report(self, kind: ProblemKind, message: str, line: int = 0) -> None:
        self.problems[Problem(self.number, self.line + line, kind, message)] = None

    def report_unknown(self, fields: Iterable[Field]) -> None:
        """Report the stars among these columns that could not be expanded."""
        for each in fields:
            if each.rest and (each.rest.scans or each.sources):
                tables = ", ".join(sorted({scan.table for scan in each.rest.scans})[:5])
                self.report("unknown_schema", f"the columns of {tables or 'a struct or table function'} are not known")

    def check_width(self, columns: int) -> None:
        if columns > MAX_COLUMNS:
            raise Refusal("limit", f"a query has more than {MAX_COLUMNS:,} columns")

    def name(self, table: exp.Expr) -> str:
        return qualify(written_name(table), self.database)

    def is_outside(self, name: str) -> bool:
        """Whether the name is no stored table, but a file or ``dual``."""
        if self.is_hive_like:
            return "/" in name and name.partition(".")[0] in _FILE_FORMATS
        if self.dialect == "duckdb":
            return "/" in name or name.rpartition(".")[2] in _FILE_FORMATS - {name}
        return name == "dual" and self.dialect in ("mysql", "oracle", "starrocks", "doris")

    def columns(self, table: str) -> dict[str, None] | None:
        """The table's columns in order, or None if they are not known."""
        if table not in self._columns:
            columns = self._schema.get(table)
            if columns is None and table.startswith("default."):
                columns = self._schema.get(table.removeprefix("default."))
            self.define(table, columns)
        return self._columns[table]

    def define(self, table: str, columns: Iterable[str] | None) -> None:
        self._columns[table] = _lower_case(tuple(columns)) if columns else None

    def carry_columns(self, old: str, new: str) -> None:
        if self._columns.get(old):
            self._columns[new] = self._columns[old]

    def forget(self, table: str) -> None:
        self.transient.pop(table, None)
        self.last_names.pop(table, None)

    def scan(self, table: str) -> Scan:
        return Scan(self.last_names.get(table, table), table, self.columns)
