"""UPDATE, DELETE and MERGE: statements that change rows in place."""

from dataclasses import replace

from sqlglot import exp

from airflow_dq_provider.lineage.parsing.expressions import lower_name
from airflow_dq_provider.lineage.parsing.limits import Refusal
from airflow_dq_provider.lineage.parsing.queries import Queries
from airflow_dq_provider.lineage.parsing.relations import Field, Relation, Scan, sources_of
from airflow_dq_provider.lineage.parsing.scope import Scope
from airflow_dq_provider.lineage.parsing.targets import Targets
from airflow_dq_provider.lineage.result import Join, WriteMode


class Changes(Queries):
    def __init__(self, targets: Targets) -> None:
        super().__init__(targets.session)
        self.targets = targets

    def update(self, node: exp.Expr, outer: Scope) -> Scope:
        scope = Scope(self.session, outer)
        extra = [clause.this] if (clause := node.args.get("from_")) else []
        tables = self._open(node.this, extra, scope)
        default = tables.get(node.this.alias_or_name.lower(), node.this)
        changed: dict[str, tuple[exp.Expr, list[Field]]] = {}
        for assignment in node.expressions:
            table = self._assigned_table(assignment.this, tables, scope) if node.this.args.get("joins") else None
            table = table or default
            changed.setdefault(self.session.name(table), (table, []))[1].extend(self.assigned(assignment, scope))
        self._narrow(node, scope)
        for table, fields in changed.values():
            self._change(table, scope, fields, "update")
        return scope

    def delete(self, node: exp.Expr, outer: Scope) -> Scope:
        scope = Scope(self.session, outer)
        named = node.args.get("tables") or []
        first = node.this or (named[0] if named else None)
        if first is None:
            raise Refusal("syntax", "syntax error: DELETE names no table")
        tables = self._open(first, node.args.get("using") or [], scope)
        self._narrow(node, scope)
        for table in named or [first]:
            self._change(tables.get(table.alias_or_name.lower(), table), scope, [], "delete")
        return scope

    def merge(self, node: exp.Expr, outer: Scope) -> Scope:
        scope, source = Scope(self.session, outer), Scope(self.session, outer)
        self.add_source(node.this, scope)
        self.add_source(node.args["using"], source)
        incoming = source.relations[-1]
        scope.add(incoming, node.args["using"].alias_or_name.lower(), *source.names())
        keys = self.condition(node.args["on"], scope, "join", ()) if node.args.get("on") else []
        self.facts.joins.append(Join("inner", tuple(keys)))
        table = self.session.name(node.this)
        fields: list[Field] = []
        for when in node.args["whens"].expressions:
            action = when.args["then"]
            # A row that matches nothing has no columns of the target, so a bare name there is the source's.
            visible = source if isinstance(action, exp.Insert) else scope
            for condition in (when.args.get("condition"), action.args.get("where")):
                if condition:
                    self.filter(self.sources(condition, visible))
            if isinstance(action, exp.Insert) and action.expression:
                values = [self.value(each, visible) for each in action.expression.expressions]
                listed = [lower_name(each) for each in action.this.expressions] if action.this else None
                names = listed or self.targets.columns(table)
                fields += self.by_position(values, names) if names else [each.named("") for each in values]
            elif isinstance(action, exp.Update) and action.expressions and not action.expressions[0].is_star:
                fields += [each for assignment in action.expressions for each in self.assigned(assignment, scope)]
            elif isinstance(action, exp.Insert | exp.Update):
                fields += self.by_name(incoming, self.targets.columns(table))
        self._change(node.this, scope, fields, "merge")
        return scope

    def by_name(self, relation: Relation, names: list[str] | None) -> list[Field]:
        if names is None:
            return relation.fields()
        return [found[0] for name in names if len(found := relation.candidates(name)) == 1]

    def assigned(self, assignment: exp.Expr, scope: Scope) -> list[Field]:
        """The columns that one item of SET changes."""
        if not isinstance(assignment, exp.EQ):
            raise Refusal("unsupported", "an item of SET is not understood")
        left, right = assignment.this, assignment.expression
        if not isinstance(left, exp.Tuple):
            return [self.value(right, scope).named(_assigned_name(left, scope))]
        if isinstance(right, exp.Subquery):
            values = self.query(right, scope).fields()
        else:
            values = [self.value(each, scope) for each in right.expressions]
        return self.by_position(values, [_assigned_name(each, scope) for each in left.expressions])

    def _open(self, target: exp.Expr, others: list[exp.Expr], scope: Scope) -> dict[str, exp.Expr]:
        """Bring the statement's tables into the scope, and return them by alias."""
        tables: dict[str, exp.Expr] = {
            table.alias_or_name.lower(): table
            for item in (target, *others)
            for table in (item, *(join.this for join in item.args.get("joins") or ()))
            if isinstance(table, exp.Table)
        }
        # In `DELETE FROM a USING t a JOIN u`, the target only points at one of the other tables.
        is_pointer = tables.get(target.alias_or_name.lower(), target) is not target
        for item in others if is_pointer else (target, *others):
            self.add_source(item, scope)
        return tables

    def _assigned_table(self, column: exp.Expr, tables: dict[str, exp.Expr], scope: Scope) -> exp.Expr | None:
        if qualifier := column.text("table"):
            return tables.get(qualifier.lower())
        owner = scope.owner("", lower_name(column))
        return next((table for alias, table in tables.items() if owner and scope.relation(alias) is owner), None)

    def _narrow(self, node: exp.Expr, scope: Scope) -> None:
        if where := node.args.get("where"):
            self.where(where.this, scope)
        self.subqueries(map(node.args.get, ("order", "returning")), scope)

    def _change(self, table: exp.Expr, scope: Scope, fields: list[Field], mode: WriteMode) -> None:
        """The target counts as read only if its own values flow into it."""
        own = scope.relation(table.alias_or_name.lower())
        facts = replace(self.facts, is_computed=True, includes=list(self.facts.includes))
        if isinstance(own, Scan) and all(source.table != own.table for source in sources_of(fields)):
            facts.scans = [scan for scan in facts.scans if scan is not own]
        self.targets.write(self.session.name(table), facts, fields, mode)


def _assigned_name(target: exp.Expr, scope: Scope) -> str:
    """The column behind ``c``, ``t.c``, ``c.field`` or ``c[1]``."""
    while isinstance(target, exp.Bracket | exp.Dot | exp.Paren):
        target = target.this
    parts = [lower_name(part) for part in target.parts] if isinstance(target, exp.Column) else [lower_name(target)]
    return next((parts[at] for at in range(len(parts) - 1, 0, -1) if scope.relation(".".join(parts[:at]))), parts[0])
