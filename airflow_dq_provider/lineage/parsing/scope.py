"""The names that an expression can see, and what each one means."""

from collections.abc import Sequence

from airflow_dq_provider.lineage.parsing.markers import UNSET
from airflow_dq_provider.lineage.parsing.relations import Field, NamedQuery, Relation, Scan, Sources, sources_of
from airflow_dq_provider.lineage.parsing.session import Session

# Engines give every table these.
_VIRTUAL_COLUMNS = frozenset(
    ("input__file__name", "block__offset__inside__file", "row__offset__inside__block", "row__id", "_metadata", "ctid")
) | {"tableoid", "$path", "$partition", "$file_size", "$file_modified_time", "$bucket"}
# A bare name of these is no column, unless a table is known to have it.
_PSEUDO_COLUMNS = _VIRTUAL_COLUMNS.union(
    ("grouping__id", "rownum", "rowid", "xmin", "xmax", "default"),
    ("current_user", "current_schema", "current_catalog", "current_role", "session_user"),
    ("sysdate", "current_date", "current_timestamp", "current_time", "localtime", "localtimestamp"),
    ("utc_timestamp", "utc_date"),
)
_NO_FIELD = Field("")


class Scope:
    """The FROM clause of one SELECT, or the CTEs of one WITH, inside those that enclose it."""

    def __init__(self, session: Session, outer: "Scope | None" = None) -> None:
        self.session = session
        self.outer = outer
        self.ctes: dict[str, NamedQuery] = {}
        self.relations: list[Relation] = []
        self.aliases: dict[str, Field] = {}
        """The select list so far, by name."""
        self.prefers_aliases = False
        self.windows: dict[str, Sources] = {}
        self.has_window = False
        self._by_name: dict[str, Relation] = {}
        self._shared: dict[int, dict[str, Field]] = {}
        self._merged: dict[str, Field] = {}
        self._cache: dict[str, Field] = {}

    def add(self, relation: Relation, *names: str) -> None:
        self.relations.append(relation)
        self.name_only(relation, *names)

    def name_only(self, relation: Relation, *names: str) -> None:
        """Make a relation visible to qualified names alone."""
        for name in names:
            self._by_name.setdefault(name, relation)
        self._cache.clear()

    def truncate(self, count: int) -> None:
        """Hide the later relations from stars and bare names, as after a semi join."""
        del self.relations[count:]
        self._shared = {end: columns for end, columns in self._shared.items() if end <= count}
        self._cache.clear()

    def share(self, columns: dict[str, Field]) -> None:
        """Merge the columns of a join's USING into one each."""
        self._shared[len(self.relations)] = columns
        self._merged |= columns
        self._cache.clear()

    def names(self) -> list[str]:
        return list(self._by_name)

    def cte(self, name: str) -> NamedQuery | None:
        scope: Scope | None = self
        while scope and name not in scope.ctes:
            scope = scope.outer
        return scope.ctes[name] if scope else None

    def relation(self, name: str) -> Relation | None:
        scope: Scope | None = self
        while scope and name not in scope._by_name:
            scope = scope.outer
        return scope._by_name[name] if scope else None

    def owner(self, qualifier: str, name: str) -> Relation | None:
        """The relation of this very FROM clause that a column belongs to, if that is certain."""
        if qualifier:
            return self._by_name.get(qualifier)
        if name in self._merged and self.relations:
            return self.relations[0]
        owners = [each for each in self.relations if (each.listed is None or name in each.listed) and each.known(name)]
        owners = owners or [each for each in self.relations if each.possible(name)]
        return owners[0] if len(owners) == 1 else None

    def star(self) -> list[Field]:
        fields: list[Field] = []
        for count, relation in enumerate(self.relations, 1):
            fields += relation.fields()
            self.session.check_width(len(fields))
            if columns := self._shared.get(count):
                fields = [*columns.values(), *(each.without(columns) for each in fields if each.name not in columns)]
        return fields

    def qualified(self, qualifier: str, name: str) -> Field:
        relation = self._by_name.get(qualifier)
        return self._member(relation, name) if relation else self.path((qualifier, name))

    def path(self, parts: Sequence[str]) -> Field:
        """Resolve a dotted name. A struct's field comes from the column that holds it."""
        for length in range(len(parts) - 1, 0, -1):
            relation = self.relation(parts[0] if length == 1 else ".".join(parts[:length]))
            if relation:
                found = self._member(relation, parts[length])
                return found if length == len(parts) - 1 else Field(parts[-1], found.sources)
        return Field(parts[-1], self.column(parts[0]).sources)

    def column(self, name: str) -> Field:
        """Resolve a bare name."""
        if found := self._cache.get(name) or self._local(name):
            return found
        scope = self.outer
        while scope:
            if found := scope._local(name):
                return found
            scope = scope.outer
        if relation := self.relation(name):
            self.session.report_unknown(relation.fields())
            return Field(name, sources_of(relation.fields()))
        return self._only((), name)

    def joined(self, name: str, count: int) -> tuple[Field, Field]:
        """The two columns that USING compares: of the first ``count`` relations, and of the others."""

        def among(relations: list[Relation]) -> Field:
            known = [each for relation in relations for each in relation.known(name)]
            possible = (each.member(name) for relation in relations for each in relation.possible(name))
            return self._only(known or list(possible), name)

        return self._merged.get(name) or among(self.relations[:count]), among(self.relations[count:])

    def _member(self, relation: Relation, name: str) -> Field:
        if type(relation) is Scan:
            return _NO_FIELD if name in _VIRTUAL_COLUMNS else relation.column(name)
        return self._only(relation.candidates(name), name)

    def _local(self, name: str) -> Field | None:
        if name in self._merged:
            return self._merged[name]
        known: list[Field] = []
        for relation in self.relations:
            if relation.listed is None or name in relation.listed:
                known += relation.known(name)
        if known:
            found = self._cache[name] = known[0] if len(known) == 1 else self._only(known, name)
            return found
        if name in _PSEUDO_COLUMNS or UNSET in name:
            return _NO_FIELD
        possible = [each for relation in self.relations for each in relation.possible(name)]
        alias = self.aliases.get(name)
        if alias and (self.prefers_aliases or not possible):
            return alias
        if not possible:
            return None
        if self.session.has_row_values and self._is_row(name):
            return None
        likely = [each for each in possible if each.rest and name in each.rest.likely]
        candidates = [each.member(name) for each in likely or possible]
        if alias and self.session.has_lateral_aliases and not candidates[0].sources <= alias.sources:
            candidates.append(alias)
        return self._only(candidates, name)

    def _is_row(self, name: str) -> bool:
        """Whether the name is a table's alias, as in ``row_to_json(t)``."""
        relation = self._by_name.get(name)
        return isinstance(relation, Scan) and relation.table.rpartition(".")[2] != name

    def _only(self, candidates: Sequence[Field], name: str) -> Field:
        if len(candidates) == 1:
            return candidates[0]
        if not candidates:
            if name not in _PSEUDO_COLUMNS and UNSET not in name:
                self.session.report("unknown_column", f"no table in reach has the column {name}")
            return _NO_FIELD
        if all(each.sources == candidates[0].sources for each in candidates):
            return Field(name, candidates[0].sources)
        columns = sources_of(candidates)
        tables = ", ".join(sorted({column.table for column in columns})[:5])
        self.session.report("ambiguous", f"the column {name} is ambiguous: it may come from {tables}")
        self.session.doubtful |= columns
        return _NO_FIELD
