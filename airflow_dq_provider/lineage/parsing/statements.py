"""A parsed statement's lineage."""

from sqlglot import exp

from airflow_dq_provider.lineage.parsing.changes import Changes
from airflow_dq_provider.lineage.parsing.conditions import constant
from airflow_dq_provider.lineage.parsing.expressions import lower_name
from airflow_dq_provider.lineage.parsing.limits import Refusal
from airflow_dq_provider.lineage.parsing.markers import UNSET
from airflow_dq_provider.lineage.parsing.relations import Facts, Field, Relation, unknown_columns
from airflow_dq_provider.lineage.parsing.scope import Scope
from airflow_dq_provider.lineage.parsing.select_list import select_list
from airflow_dq_provider.lineage.result import WriteMode

_QUERIES = (exp.Select, exp.SetOperation, exp.Subquery, exp.Values)


class Statements(Changes):
    """Walks one statement."""

    def run(self, node: exp.Expr) -> None:
        scope = Scope(self.session)
        if isinstance(node, _QUERIES):
            self._bare_query(node, scope)
        elif isinstance(node, (exp.Insert, exp.Update, exp.Delete, exp.Merge)):
            self._modify(node, scope)
        elif isinstance(node, exp.MultitableInserts):
            self._multi_insert(node, self.with_ctes(node, scope))
        elif isinstance(node, exp.Create) and node.kind in ("TABLE", "VIEW"):
            self._create(node, self.with_ctes(node, scope))
        elif isinstance(node, exp.Alter) and node.actions and isinstance(node.actions[0], _QUERIES):
            self._define(node.this, self.query(node.actions[0], scope).fields(), "view", False)
        elif isinstance(node, exp.Cache):
            if node.expression:
                self._define(node.this, self.query(node.expression, scope).fields(), "view", True)
        elif isinstance(node, exp.TruncateTable):
            for table in node.expressions:
                self.targets.write(self.session.name(table), Facts(), [], "truncate", _partition(node, table))
        elif isinstance(node, exp.Copy) and not node.args.get("kind"):
            self.targets.read(self.facts, self.query(_bare(node.this), scope).fields(), is_query=True)
        else:
            raise Refusal("unsupported", "the statement is not understood")

    def cte_body(self, node: exp.Expr, scope: Scope) -> Relation:
        """In PostgreSQL a CTE can change a table, and yields the rows of its RETURNING."""
        if not isinstance(node, (exp.Insert, exp.Update, exp.Delete, exp.Merge)):
            return self.query(node, scope)
        changed = self._modify(node, scope)
        if isinstance(node, exp.Insert):
            changed = Scope(self.session)
            self.add_source(_bare(node.this), changed)
        returning = node.args.get("returning")
        return Relation(select_list(self, returning.expressions if returning else [], changed))

    def _modify(self, node: exp.Expr, outer: Scope) -> Scope:
        scope = self.with_ctes(node, outer)
        if isinstance(node, exp.Insert):
            source = node.expression or node.args.get("source")
            self._insert(node, self.query(source, scope) if source else Relation([]), scope)
            return scope
        change = {"update": self.update, "delete": self.delete, "merge": self.merge}[node.key]
        return change(node, scope)

    def _bare_query(self, node: exp.Expr, scope: Scope) -> None:
        fields = self.query(node, scope).fields()
        first = node
        while isinstance(first, (exp.SetOperation, exp.Subquery)):
            first = first.this
        into = first.args.get("into")
        if into and isinstance(into.this, exp.Table) and isinstance(into.this.this, exp.Identifier):
            self._define(into.this, fields, "create", bool(into.args.get("temporary")))
        else:
            self.targets.read(self.facts, fields, is_query=True)

    def _multi_insert(self, node: exp.Expr, scope: Scope) -> None:
        source = node.args["source"]
        for branch in node.expressions:
            self.facts = Facts()
            if isinstance(branch, exp.ConditionalInsert):
                rows = Scope(self.session, scope)
                rows.add(self.query(source, scope))
                if branch.expression:
                    self.filter(self.sources(branch.expression, rows))
                values = branch.this.expression
                self._insert(branch.this, self.query(values, rows) if values else rows.relations[0], scope)
            elif isinstance(branch.expression, exp.Select):
                self._insert(branch, self.select(branch.expression, scope, source), scope)
            else:
                raise Refusal("unsupported", "a branch of the multi-insert is not a plain SELECT")

    def _insert(self, node: exp.Expr, relation: Relation, scope: Scope) -> None:
        target, fields = _bare(node.this), relation.fields()
        if isinstance(target, exp.Directory):
            self.targets.read(self.facts, fields)
            return
        listed = [lower_name(each) for each in _listed(node.this)]
        listed = listed or [name.lower() for name in target.alias_column_names]
        table = self.session.name(target)
        # In MySQL the clause names partitions, not columns.
        partition = [] if self.session.dialect in ("mysql", "starrocks", "doris") else _partition(node, target)
        if node.args.get("by_name"):
            fields = self.by_name(relation, self.targets.columns(table))
        elif any(each.sources or each.rest for each in fields) or table in self.session.transient:
            fields = self._positions(table, fields, listed, partition)
        if conflict := node.args.get("conflict"):
            fields = fields + self._on_conflict(conflict, target, fields, scope)
        self.subqueries([node.args.get("returning")], scope)
        is_overwrite = node.args.get("overwrite") or node.args.get("where")
        self.targets.write(table, self.facts, fields, "overwrite" if is_overwrite else "append", partition)

    def _positions(
        self, table: str, fields: list[Field], listed: list[str], partition: list[tuple[str, str | None]]
    ) -> list[Field]:
        """Name the values after their columns. Static partitions take no position, and dynamic ones come last."""
        dynamic = [column for column, value in partition if value is None]
        if listed:
            names = listed + [column for column in dynamic if column not in listed]
        elif columns := self.targets.columns(table):
            in_clause = dict(partition)
            names = [column for column in columns if in_clause.get(column) is None]
            names += [column for column in dynamic if column not in columns]
        else:
            # The select list's own names are the best that is known.
            split = max(len(fields) - len(dynamic), 0)
            if any(each.rest for each in fields[split:]):
                return fields
            return fields[:split] + self.by_position(fields[split:], dynamic)
        is_known = not any(each.rest for each in fields)
        # PostgreSQL fills the columns that are left over with their defaults.
        if is_known and len(fields) != len(names) and (len(fields) > len(names) or self.session.is_hive_like):
            self.session.report(
                "unknown_schema", f"{len(fields)} values are written to {len(names)} columns of {table}"
            )
            return []
        return self.by_position(fields, names)

    def _on_conflict(self, conflict: exp.Expr, target: exp.Expr, offered: list[Field], outer: Scope) -> list[Field]:
        """The columns set by ON CONFLICT or ON DUPLICATE KEY, from the row offered and the row that is there."""
        named = Scope(self.session, self.last_select or outer)
        row = Relation([*offered, unknown_columns(frozenset())])
        named.name_only(row, "excluded", "new")
        scope = Scope(self.session, named)
        existing = self.session.scan(self.session.name(target))
        scope.add(existing, target.alias_or_name.lower())
        for call in list(conflict.find_all(exp.Anonymous)):
            if lower_name(call) == "values" and call.expressions:
                call.replace(exp.column(call.expressions[0].name, "excluded"))
        fields = [each for assignment in conflict.expressions for each in self.assigned(assignment, scope)]
        self.subqueries([conflict.args.get("where")], scope)
        if any(source.table == existing.table for each in fields for source in each.sources):
            self.facts.scans.append(existing)
        return fields

    def _create(self, node: exp.Create, scope: Scope) -> None:
        target, definitions = _bare(node.this), _listed(node.this)
        properties = node.args["properties"].expressions if node.args.get("properties") else []
        declared = [lower_name(each) for each in definitions if isinstance(each, (exp.ColumnDef, exp.Identifier))]
        partitions = [
            lower_name(column)
            for each in properties
            if isinstance(each, exp.PartitionedByProperty) and self.session.dialect not in ("postgres", "mysql")
            for column in each.this.expressions
            if isinstance(column, (exp.ColumnDef, exp.Identifier, exp.Column))
        ]
        for like in definitions + properties:
            if isinstance(like, exp.LikeProperty):
                declared += self.targets.columns(self.session.name(like.this)) or []
        source = node.expression or (node.args["clone"].this if node.args.get("clone") else None)
        if not source:
            fields = [Field(name) for name in dict.fromkeys(declared + partitions if declared else ())]
        elif declared and self.session.dialect != "mysql":
            fields = self.renamed(self.query(source, scope), declared).fields()
        else:
            fields = self.query(source, scope).fields()
        # Partition columns come last, wherever the definition has them.
        fields = sorted(fields, key=lambda each: partitions.index(each.name) + 1 if each.name in partitions else 0)
        if any(isinstance(each, exp.ExecuteAsProperty) for each in properties):
            raise Refusal("unsupported", "a prepared statement hides the tables that are read")
        is_temporary = any(isinstance(each, exp.TemporaryProperty) for each in properties)
        if (
            is_temporary
            and node.kind == "VIEW"
            and any(each.key == "globalproperty" or each.name == "GLOBAL" for each in properties)
        ):
            target = exp.table_(target.name, "global_temp")
        if node.args.get("exists") and not source and (known := self.targets.columns(self.session.name(target))):
            if self.session.name(target) in self.session.transient:
                return
            fields = [Field(name) for name in known]
        self._define(target, fields, "view" if node.kind == "VIEW" else "create", is_temporary)

    def _define(self, target: exp.Expr, fields: list[Field], mode: WriteMode, is_temporary: bool) -> None:
        table = self.session.name(target)
        if self.session.dialect in ("hive", "trino", "presto"):
            prefix = "_c" if self.session.dialect == "hive" else "_col"
            fields = [each if each.name else each.named(f"{prefix}{at}") for at, each in enumerate(fields)]
        self.targets.create(table, self.facts, fields, mode, is_temporary)
        if table not in self.session.transient and fields and all(each.name and not each.rest for each in fields):
            self.session.define(table, (each.name for each in fields))


def _bare(target: exp.Expr) -> exp.Expr:
    """The table, without any list of columns."""
    table: exp.Expr = target.this if isinstance(target, exp.Schema) else target
    return table


def _listed(target: exp.Expr) -> list[exp.Expr]:
    return target.expressions if isinstance(target, exp.Schema) else []


def _partition(statement: exp.Expr, table: exp.Expr) -> list[tuple[str, str | None]]:
    """The PARTITION clause. A static value that is not a constant is UNSET: it takes no position, but is not known."""
    clause = table.args.get("partition") or statement.args.get("partition")
    if not isinstance(clause, exp.Partition):
        return []
    pairs: list[tuple[str, str | None]] = []
    for item in clause.expressions:
        if isinstance(item, exp.EQ):
            value = constant(item.expression)
            pairs.append((lower_name(item.this), UNSET if value is None else value))
        else:
            pairs.append((lower_name(item), None))
    return pairs
