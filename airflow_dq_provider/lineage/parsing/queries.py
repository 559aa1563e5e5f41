"""One walk over a query: each SELECT, CTE and set operation is resolved once, from the inside out."""

from itertools import takewhile

from sqlglot import exp

from airflow_dq_provider.lineage.parsing.expressions import lower_name
from airflow_dq_provider.lineage.parsing.from_clause import FromClause
from airflow_dq_provider.lineage.parsing.limits import Refusal
from airflow_dq_provider.lineage.parsing.markers import SHARED_SOURCE
from airflow_dq_provider.lineage.parsing.relations import Facts, Field, NamedQuery, Relation, Sources, merge, sources_of
from airflow_dq_provider.lineage.parsing.scope import Scope
from airflow_dq_provider.lineage.parsing.select_list import select_list
from airflow_dq_provider.lineage.result import Column, Join

_LEFT_TO_RIGHT = ("hive", "sqlite", "oracle")
_ORDERING = ("order", "limit", "offset")


class Queries(FromClause):
    last_select: Scope | None = None
    """The FROM clause resolved last, which MySQL's ON DUPLICATE KEY can see."""

    def query(self, node: exp.Expr, outer: Scope) -> Relation:
        outer = self.with_ctes(node, outer)
        if isinstance(node, exp.Select):
            return self.select(node, outer)
        if isinstance(node, exp.SetOperation):
            return self._limited(node, self._set_operation(node, outer), outer)
        if isinstance(node, exp.Values):
            return self._values(node, outer)
        if isinstance(node, (exp.Subquery, exp.Paren)) and not node.args.get("joins"):
            return self._limited(node, self.query(node.this, outer), outer)
        if isinstance(node, (exp.Table, exp.Subquery)):
            scope = Scope(self.session, outer)
            self.add_source(node, scope)
            return Relation(scope.star(), scope.relations)
        raise Refusal("unsupported", f"{node.key.upper()} is not understood as a query")

    def with_ctes(self, node: exp.Expr, outer: Scope) -> Scope:
        clause = node.args.get("with_")
        if not clause:
            return outer
        scope = Scope(self.session, outer)
        enclosing = self.facts
        is_recursive = clause.args.get("recursive") or self.session.dialect in ("sqlite", "tsql", "oracle")
        for cte in clause.expressions:
            name = cte.alias.lower()
            body = cte.this.unnest()
            if is_recursive and isinstance(body, exp.SetOperation):
                scope.ctes[name] = self._recursive(cte, body, scope)
            else:
                scope.ctes[name] = self._cte(cte, cte.this, scope)
            # Other engines look up a CTE's tables even if nothing selects from it.
            if not self.session.is_hive_like and isinstance(body, exp.Query):
                enclosing.includes.append(Facts(scans=scope.ctes[name].facts.scans))
        self.facts = enclosing
        return scope

    def cte_body(self, node: exp.Expr, scope: Scope) -> Relation:
        return self.query(node, scope)

    def _cte(self, cte: exp.Expr, body: exp.Expr, scope: Scope) -> NamedQuery:
        facts = self.facts = Facts()
        relation = self.cte_body(body, scope)
        if names := cte.alias_column_names:
            relation = self.renamed(relation, [name.lower() for name in names])
        return NamedQuery(relation, facts)

    def _recursive(self, cte: exp.Expr, body: exp.Expr, scope: Scope) -> NamedQuery:
        """Start from the first branch, and go round until no column gains a source."""
        first = body
        while isinstance(first, exp.SetOperation):
            first = first.this
        known = self._cte(cte, first, self.with_ctes(body, scope))
        while True:
            scope.ctes[cte.alias.lower()] = known
            wider = self._cte(cte, body, scope)
            if not known.uses:
                return wider
            wider.relation.seal()
            before, after = ([each.sources for each in side.relation.fields()] for side in (known, wider))
            self.session.budget.spend(50 * len(after))
            if before == after:
                return wider
            known = wider

    def select(self, node: exp.Expr, outer: Scope, source: exp.Expr | None = None) -> Relation:
        """``source`` is the FROM clause that the branches of a multi-insert share."""
        self.session.budget.spend(1)
        args = node.args
        scope = Scope(self.session, outer)
        joins_before = len(self.facts.joins)
        if source is not None and source.alias == SHARED_SOURCE:
            self._from(source.this, scope)
        elif source is not None:
            self.add_source(source, scope)
        self._from(node, scope)
        if args.get("match") or args.get("connect"):
            raise Refusal("unsupported", "MATCH_RECOGNIZE and CONNECT BY are not understood")
        if windows := args.get("windows"):
            # A window may build on one that is defined before it, or after it.
            for window in windows + windows[-2::-1]:
                scope.windows[lower_name(window)] = self.sources(window, scope)
        if isinstance(node.parent, exp.Exists):
            self.subqueries(node.expressions, scope)
            fields = []
        else:
            fields = select_list(self, node.expressions, scope)
        if where := args.get("where"):
            aliases = scope.aliases
            scope.aliases = aliases if self.session.has_aliases_in_where else {}
            self.where(where.this, scope, joins_before)
            scope.aliases = aliases
        scope.prefers_aliases = True
        self._grouping(node, fields, scope)
        for key in ("having", "qualify"):
            if clause := args.get(key):
                self.filter(self.sources(clause, scope))
        relation = Relation(fields, scope.relations)
        self._order(node, relation, scope)
        if scope.has_window:
            relation.seal()
        self.last_select = scope
        return relation

    def where(self, condition: exp.Expr, scope: Scope, joins_before: int = 0) -> None:
        """Equalities between tables in WHERE are the keys of a join written with commas, or of a correlation."""
        keys = tuple(self.condition(condition, scope, "filter"))
        if not keys:
            return
        joins = self.facts.joins
        crossed = [at for at in range(joins_before, len(joins)) if joins[at].kind == "cross"]
        by_tables: dict[frozenset[str], list[tuple[Column, Column]]] = {}
        for key in keys:
            by_tables.setdefault(frozenset((key[0].table, key[1].table)), []).append(key)
        for at in reversed(crossed[: len(by_tables)]):
            del joins[at]
        kind = "inner" if len(scope.relations) > 1 else "semi"
        joins += [Join(kind, tuple(pairs)) for pairs in by_tables.values()]

    def _from(self, node: exp.Expr, scope: Scope) -> None:
        if clause := node.args.get("from_"):
            self.add_source(clause.this, scope)
        self.add_attached(node, scope)

    def filter(self, sources: Sources) -> None:
        self.facts.deciding["filter"] |= sources
        self.facts.opaque |= sources

    def _grouping(self, node: exp.Expr, fields: list[Field], scope: Scope) -> None:
        group, distinct = node.args.get("group"), node.args.get("distinct")
        if not group and not distinct:
            return
        self.facts.is_grouped = True
        keys = self.facts.deciding["group"]
        if group:
            keys |= self._keys(group, fields, scope)
            if group.args.get("all") and not group.expressions:
                plain = [item.unalias() for item in node.expressions if not item.find(exp.AggFunc)]
                keys |= self.sources(plain, scope)
        if distinct and (on := distinct.args.get("on")):
            keys |= self._keys(on, fields, scope)
            self._top_rows(node, Relation(fields, scope.relations), scope)
        elif distinct:
            keys |= sources_of(fields)

    def _keys(self, clause: exp.Expr, fields: list[Field], scope: Scope) -> Sources:
        """The sources of GROUP BY or ORDER BY, where a number is a position in the select list."""
        items = (each.this if isinstance(each, exp.Ordered) else each for each in clause.expressions)
        positions = [int(each.name) for each in items if type(each) is exp.Literal and each.is_int]
        return self.sources(clause, scope) | sources_of(fields[at - 1] for at in positions if 0 < at <= len(fields))

    def _order(self, node: exp.Expr, relation: Relation, scope: Scope) -> None:
        """An order decides which rows are kept only under a LIMIT or an OFFSET."""
        order, limit, offset = map(node.args.get, _ORDERING)
        if limit or offset:
            self._top_rows(node, relation, scope)
            self.subqueries((limit, offset), scope)
        elif order:
            self.subqueries((order,), scope)

    def _top_rows(self, node: exp.Expr, relation: Relation, scope: Scope) -> None:
        relation.seal()
        if order := node.args.get("order") or node.args.get("sort"):
            # In ORDER BY, a name in the select list hides a table's column.
            outputs = Scope(self.session, scope)
            outputs.add(Relation([each for each in relation.fields() if not each.rest]))
            self.facts.deciding["filter"] |= self._keys(order, relation.fields(), outputs)

    def _limited(self, node: exp.Expr, relation: Relation, outer: Scope) -> Relation:
        if any(map(node.args.get, _ORDERING)):
            scope = Scope(self.session, outer)
            scope.add(relation)
            self._order(node, relation, scope)
        return relation

    def _values(self, node: exp.Expr, scope: Scope) -> Relation:
        columns: list[list[exp.Expr]] = []
        for row in node.expressions:
            for position, value in enumerate(row.expressions if isinstance(row, exp.Tuple) else [row]):
                if position == len(columns):
                    columns.append([])
                columns[position].append(value)
        prefix = "column" if self.session.dialect in ("postgres", "sqlite") else "col"
        return Relation([Field(f"{prefix}{at}", self.sources(each, scope)) for at, each in enumerate(columns, 1)])

    def _set_operation(self, node: exp.Expr, outer: Scope) -> Relation:
        self.facts.is_computed = True
        # A chain of a thousand branches is a tree a thousand deep.
        chain = [node]
        while isinstance(chain[-1].this, exp.SetOperation) and not chain[-1].this.args.get("with_"):
            chain.append(chain[-1].this)
        inputs = [self.query(chain[-1].this, outer)]
        columns = [[each] for each in inputs[0].fields()]
        is_subtracted = False
        for operation in reversed(chain):
            inputs.append(self.query(operation.expression, outer))
            fields = inputs[-1].fields()
            # sqlglot reads from left to right, but `a EXCEPT b INTERSECT c` subtracts what b and c share.
            binds_first = isinstance(operation, exp.Intersect) and self.session.dialect not in _LEFT_TO_RIGHT
            is_subtracted = isinstance(operation, exp.Except) or (is_subtracted and binds_first)
            if is_subtracted:
                self.filter(sources_of(fields))
            elif operation.args.get("by_name"):
                by_name = {column[0].name: column for column in columns}
                for each in fields:
                    by_name.setdefault(each.name, []).append(each)
                columns = list(by_name.values())
            else:
                self._line_up(columns, fields)
        return Relation([merge(column) for column in columns], inputs)

    def _line_up(self, columns: list[list[Field]], fields: list[Field]) -> None:
        """Add a branch's columns to those of the branches before it, by position."""
        first = [column[0] for column in columns]
        if [each.rest is None for each in first] != [each.rest is None for each in fields]:
            if any(each.rest for each in first):
                self.session.report_unknown(first + fields)
                fields = fields[: next(at for at, each in enumerate(first) if each.rest)]
                fields = list(takewhile(lambda each: not each.rest, fields))
            else:
                fields = self.by_position(fields, [each.name for each in first])
        for column, each in zip(columns, fields, strict=False):
            column.append(each)
