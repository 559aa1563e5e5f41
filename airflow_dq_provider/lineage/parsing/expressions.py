"""The table columns behind an expression or a condition."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable

from sqlglot import exp

from airflow_dq_provider.lineage.parsing.conditions import Bound, bounds, operands
from airflow_dq_provider.lineage.parsing.date_units import without_unit
from airflow_dq_provider.lineage.parsing.relations import Facts, Field, Relation, Sources, sources_of, unknown_columns
from airflow_dq_provider.lineage.parsing.scope import Scope
from airflow_dq_provider.lineage.parsing.session import Session
from airflow_dq_provider.lineage.result import Clause, Column, Predicate

Keys = list[tuple[Column, Column]]

_PLAIN, _LEAF, _COLUMN, _SPECIAL = range(4)
_LEAVES = (exp.Literal, exp.Identifier, exp.DataType, exp.Var)
_QUERIES = (exp.Select, exp.SetOperation, exp.Subquery)
_SPECIALS = (exp.AggFunc, exp.Window, exp.Exists, exp.Star, exp.Anonymous, exp.Columns, exp.Dot, exp.Comprehension)


class _Roles(dict[type, int]):
    """How the walk treats each class of node, worked out when it is first met."""

    def __missing__(self, kind: type) -> int:
        if not issubclass(kind, exp.Expr) or issubclass(kind, _LEAVES):
            self[kind] = _LEAF
        else:
            self[kind] = _SPECIAL if issubclass(kind, _QUERIES + _SPECIALS) else _PLAIN
        return self[kind]


_ROLES = _Roles({exp.Column: _COLUMN})


def lower_name(node: exp.Expr) -> str:
    return node.name.lower()


def _is_windowed(aggregate: exp.Expr) -> bool:
    return isinstance(aggregate.find_ancestor(exp.Window, exp.Select), exp.Window)


class Expressions(ABC):
    """The part of the walk that reads expressions. What it learns on the way goes into ``facts``."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.facts = Facts()

    @abstractmethod
    def query(self, node: exp.Expr, outer: Scope) -> Relation:
        """Resolve a query of any kind."""

    def value(self, node: exp.Expr, scope: Scope) -> Field:
        while type(node) is exp.Paren:
            node = node.args["this"]
        if type(node) is exp.Column and type(node.args["this"]) is exp.Identifier:
            return self.column(node, scope)
        return Field("", self.sources(node, scope))

    def column(self, node: exp.Expr, scope: Scope) -> Field:
        args = node.args
        name = args["this"].name.lower()
        table = args.get("table")
        if table is None:
            return scope.column(name)
        if not args.get("db"):
            return scope.qualified(table.name.lower(), name)
        return scope.path([lower_name(args[key]) for key in ("catalog", "db", "table", "this") if args.get(key)])

    def star(self, node: exp.Expr, scope: Scope) -> list[Field]:
        """The columns of ``*``, or of whatever qualifies the column."""
        parts = [lower_name(node.args[key]) for key in ("catalog", "db", "table") if node.args.get(key)]
        if not parts:
            fields = scope.star()
        elif relation := scope.relation(".".join(parts)):
            fields = relation.fields()
        else:
            fields = [unknown_columns(scope.path(parts).sources)]
        self.session.budget.spend(len(fields))
        return fields

    def sources(self, root: exp.Expr | list[exp.Expr], scope: Scope) -> Sources:
        found: set[Column] = set()
        # A loop, because a sum of a thousand terms is a tree a thousand deep.
        pending = list(root) if isinstance(root, list) else [root]
        for node in pending:
            role = _ROLES[type(node)]
            if role != _PLAIN:
                if role == _COLUMN:
                    if type(node.args["this"]) is exp.Star:
                        found |= self._whole_row(node, scope)
                    else:
                        found |= self.column(node, scope).sources
                    continue
                if role == _LEAF or self._special(node, scope, found, pending):
                    continue
            for child in node.args.values():
                if type(child) is list:
                    pending += child
                elif child:
                    pending.append(child)
        if len(found) > 20:
            self.session.budget.spend(len(found) // 20)
        return frozenset(found)

    def _special(self, node: exp.Expr, scope: Scope, found: set[Column], pending: list[exp.Expr]) -> bool:
        """Handle a node whose meaning is not just its children. Return whether they are dealt with."""
        if isinstance(node, exp.AggFunc):
            self.facts.is_grouped = self.facts.is_grouped or not _is_windowed(node)
        elif isinstance(node, _QUERIES):
            found |= sources_of(self.query(node, scope).fields())
            return True
        elif isinstance(node, exp.Window):
            scope.has_window = True
            found.update(scope.windows.get(node.alias.lower(), ()))
        elif isinstance(node, exp.Star):
            found |= self._whole_row(node, scope)
            return True
        elif isinstance(node, exp.Columns):
            self.session.report("unsupported", "COLUMNS() is not understood")
            return True
        elif isinstance(node, exp.Exists) and isinstance(node.this, exp.Query):
            self.query(node.this, scope)
            return True
        elif isinstance(node, exp.Comprehension):
            inner = Scope(self.session, scope)
            items = self.sources(node.args["iterator"], scope)
            inner.add(Relation([Field(lower_name(node.expression), items)]))
            found |= items | self.sources(
                [each for key in ("this", "condition") if (each := node.args.get(key))], inner
            )
            return True
        elif isinstance(node, exp.Anonymous):
            pending += without_unit(node)
            return True
        elif isinstance(node, exp.Dot) and type(node.this) is exp.Identifier and self.session.dialect == "duckdb":
            # `name.upper()` is a method of a column, where there is one by that name, and else a schema's function.
            found |= sources_of(each for relation in scope.relations for each in relation.known(lower_name(node.this)))
        return False

    def subqueries(self, clauses: Iterable[exp.Expr | None], scope: Scope) -> None:
        """Read the tables of the subqueries in clauses whose values go nowhere."""
        pending = [clause for clause in clauses if clause]
        for node in pending:
            if isinstance(node, _QUERIES):
                self.query(node, scope)
            else:
                pending += node.iter_expressions()

    def _whole_row(self, star: exp.Expr, scope: Scope) -> Sources:
        if isinstance(star.parent, exp.Count):
            return frozenset()
        fields = self.star(star, scope)
        self.session.report_unknown(fields)
        return sources_of(fields)

    def condition(
        self, node: exp.Expr, scope: Scope, clause: Clause, limited: Container[Relation] | None = None
    ) -> Keys:
        """Record a condition, and return the columns that it equates.

        It limits the rows of every relation in the scope, or only of the ``limited`` ones.
        """
        keys: Keys = []
        deciding = self.facts.deciding[clause]
        for term in operands(node, exp.And):
            if (compared := bounds(term)) and type(compared[0].args["this"]) is exp.Identifier:
                sources = self._limit(*compared, scope, limited)
            else:
                if type(term) in (exp.EQ, exp.NullSafeEQ):
                    left, right = self.value(term.args["this"], scope), self.value(term.args["expression"], scope)
                    keys += self.keys(left, right)
                    sources = left.sources | right.sources
                else:
                    sources = self.sources(term, scope)
                self.facts.opaque |= sources
            deciding |= sources
        return keys

    def keys(self, left: Field, right: Field) -> Keys:
        if not left.origins or not right.origins:
            return []
        self.session.budget.spend(len(left.origins) * len(right.origins))
        return sorted([(x, y) for a, x in left.origins for b, y in right.origins if a is not b])

    def _limit(
        self, column: exp.Column, compared: list[Bound], scope: Scope, limited: Container[Relation] | None
    ) -> Sources:
        field = self.column(column, scope)
        # A condition on an enclosing query's column, or on the kept side of an outer join, removes none of its rows.
        owner = scope.owner(column.table.lower(), lower_name(column))
        applies = owner is not None and (limited is None or owner in limited)
        if applies:
            self.session.budget.spend(len(field.origins))
            for scan, origin in field.origins:
                kept = scan.predicates if scan is owner else scan.inherited
                kept += [Predicate(origin.name, *each) for each in compared]
        if not applies or len(field.origins) < len(field.sources):
            self.facts.opaque |= field.sources
        return field.sources
