"""A FROM clause: tables, subqueries, table functions, joins and pivots."""

from collections.abc import Iterable

from sqlglot import exp

from airflow_dq_provider.lineage.parsing.expressions import Expressions, Keys, lower_name
from airflow_dq_provider.lineage.parsing.limits import Refusal
from airflow_dq_provider.lineage.parsing.pivots import pivoted
from airflow_dq_provider.lineage.parsing.relations import Field, Relation, merge, unknown_columns
from airflow_dq_provider.lineage.parsing.scope import Scope
from airflow_dq_provider.lineage.parsing.session import qualify, written_name
from airflow_dq_provider.lineage.result import Join

_DEFAULT_OUTPUTS = ("col", "key", "value", "pos", "col1", "col2", "col3")
_CROSS = Join("cross")
_OF_A_COMMA = {"this", "kind"}
_HIDE_TABLES = ("identifier", "query", "query_table", "table_changes", "dblink", "crosstab")


def function_name(call: exp.Expr) -> str:
    call = call.expression if isinstance(call, exp.Dot) else call
    return lower_name(call) if isinstance(call, exp.Anonymous) else call.key


def _default_names(function: exp.Expr, outputs: int) -> list[str]:
    """The names that Hive and Spark give a function's outputs, where those do not depend on types."""
    name = function_name(function)
    if name in ("json_tuple", "parse_url_tuple"):
        return [f"c{number}" for number in range(len(function.expressions) - 1)]
    return [f"col{number}" for number in range(outputs)] if name == "stack" else []


def _arguments_by_output(function: exp.Expr) -> list[list[exp.Expr]]:
    """The arguments behind each output of ``unnest(a, b)`` or ``stack(rows, ...)``."""
    if isinstance(function, exp.Unnest):
        ordinality = [function.expressions] if isinstance(function.args.get("offset"), exp.Identifier) else []
        return [[each] for each in function.expressions] + ordinality
    if function_name(function) == "stack" and (arguments := list(function.iter_expressions())):
        rows, *values = arguments
        if rows.is_int and 0 < int(rows.name) <= len(values):
            width = -(-len(values) // int(rows.name))
            return [values[start::width] for start in range(width)]
    return []


class FromClause(Expressions):
    def add_source(self, node: exp.Expr, scope: Scope) -> None:
        """Bring an item of a FROM clause into the scope, with whatever is joined to it."""
        args = node.args
        alias = args.get("alias")
        names = [lower_name(alias)] if alias and alias.name else []
        inner = args.get("this")
        if isinstance(node, exp.Subquery) and not alias and _is_bracketed_join(node):
            self.add_source(node.this, scope)
        else:
            if isinstance(node, exp.Table) and (type(inner) is exp.Identifier or _is_long_name(inner)):
                name = written_name(node)
                table = qualify(name, self.session.database)
                relation = self._table(name, table, scope)
                names += _qualifiers(table, bool(names))
            elif isinstance(node, (exp.Subquery, exp.Values, exp.Select, exp.SetOperation)):
                relation = self.derived(node, Scope(self.session, scope.outer))
            elif isinstance(node, exp.Lateral) and isinstance(inner, exp.Subquery):
                relation = self.query(inner, scope)
                alias = alias or inner.args.get("alias")
                names = [lower_name(alias)] if alias else []
            else:
                relation, alias = self._function(node, scope), None
            if alias and alias.args.get("columns"):
                relation = self.renamed(relation, [lower_name(each) for each in alias.columns])
            scope.add(relation, *names)
        if args.get("joins") or args.get("laterals") or args.get("pivots"):
            self.add_attached(node, scope)

    def derived(self, node: exp.Expr, outer: Scope) -> Relation:
        """A subquery, without what is attached to it."""
        return self.query(node.this if isinstance(node, exp.Subquery) else node, outer)

    def add_attached(self, node: exp.Expr, scope: Scope) -> None:
        args = node.args
        for pivot in args.get("pivots") or ():
            self._pivot(pivot, scope)
        joins, laterals = args.get("joins") or [], args.get("laterals") or []
        # sqlglot keeps joins and lateral views apart, though each can use the ones before it.
        for item in sorted(joins + laterals, key=_position) if joins and laterals else joins or laterals:
            if isinstance(item, exp.Join):
                self._join(item, scope)
            else:
                self.add_source(item, scope)

    def renamed(self, relation: Relation, names: list[str]) -> Relation:
        fields = relation.fields()
        if any(each.rest for each in fields[: len(names)]):
            return Relation(self.by_position(fields, names), [relation])
        named = [each.named(name) for each, name in zip(fields, names, strict=False)]
        return Relation(named + fields[len(names) :], [relation])

    def by_position(self, fields: list[Field], names: list[str]) -> list[Field]:
        """Give the columns these names. Around unknown ones, count from each end."""
        stars = [index for index, each in enumerate(fields) if each.rest]
        if stars:
            head, middle, tail = fields[: stars[0]], fields[stars[0] : stars[-1] + 1], fields[stars[-1] + 1 :]
            is_function = len(middle) == 1 and middle[0].rest is not None and not middle[0].rest.scans
            if not is_function:
                self.session.report_unknown(middle)
            filler = Field("", middle[0].sources) if is_function else Field("")
            fields = head + [filler] * (len(names) - len(head) - len(tail)) + tail
        return [each.named(name) for each, name in zip(fields, names, strict=False)]

    def _table(self, name: str, table: str, scope: Scope) -> Relation:
        """``name`` is as the SQL has it, and ``table`` is with its database."""
        session = self.session
        named = scope.cte(name) or session.transient.get(name) or session.transient.get(table)
        if named:
            return named.read_by(self.facts)
        if session.is_outside(name):
            return Relation([unknown_columns(frozenset())])
        scan = session.scan(table)
        self.facts.scans.append(scan)
        return scan

    def _function(self, node: exp.Expr, scope: Scope) -> Relation:
        self.facts.is_computed = True
        alias = node.args.get("alias")
        names = [lower_name(each) for each in alias.columns] if alias else []
        function = node.this if isinstance(node, (exp.Lateral, exp.Table, exp.TableFromRows)) else node
        if not isinstance(function, exp.Expr):
            raise Refusal("unsupported", "an item of a FROM clause is not understood")
        if any(_hides_table(each) for each in function.find_all(exp.Func)):
            raise Refusal("unsupported", "a table function hides the table that is read")
        if isinstance(offset := function.args.get("offset"), exp.Identifier):
            names.append(lower_name(offset))
        # Outside a lateral view, a function's one column may go by the function's alias.
        likely = [lower_name(alias)] if alias and alias.name and not node.args.get("view") else []
        return Relation(self.function_columns(function, names, scope, likely))

    def function_columns(
        self, function: exp.Expr, names: list[str], scope: Scope, likely: Iterable[str] = ()
    ) -> list[Field]:
        """The outputs of a table function, with the names that the SQL gives them, if any."""
        arguments = _arguments_by_output(function)
        names = names or _default_names(function, len(arguments))
        if names and len(arguments) == len(names):
            return [Field(name, self.sources(each, scope)) for name, each in zip(names, arguments, strict=True)]
        everything = self.sources(function, scope)
        return [Field(name, everything) for name in names] or [
            unknown_columns(everything, (*likely, *_DEFAULT_OUTPUTS))
        ]

    def _pivot(self, pivot: exp.Expr, scope: Scope) -> None:
        inputs = list(scope.relations)
        relation = Relation(pivoted(self, pivot, scope), inputs)
        relation.seal()
        scope.truncate(0)
        scope.add(relation, pivot.alias.lower())

    def _join(self, join: exp.Join, scope: Scope) -> None:
        count = len(scope.relations)
        self.add_source(join.this, scope)
        args = join.args
        if args.keys() <= _OF_A_COMMA and args.get("kind") in (None, "CROSS") and type(args["this"]) is exp.Table:
            self.facts.joins.append(_CROSS)
            return
        right = scope.relations[count:]
        side, kind = (args.get("side") or "").lower(), (args.get("kind") or "").lower()
        keys: Keys = []
        if on := args.get("on"):
            limited = None
            if side or kind == "anti":
                limited = {"right": scope.relations[:count], "full": []}.get(side, right)
            keys = self.condition(on, scope, "join", limited)
        names = list(map(lower_name, args.get("using") or ()))
        if join.method == "NATURAL":
            names = self._common_names(scope.relations[:count], right)
        if names and count and right:
            keys += self._using(names, scope, count, is_merged=kind not in ("semi", "anti"))
        if kind in ("semi", "anti"):
            scope.truncate(count)
        elif side:
            kind = side
        else:
            kind = "inner" if names or (on and type(on) is not exp.Boolean) else "cross"
        if not isinstance(args["this"], (exp.Lateral, exp.Unnest)):
            self.facts.joins.append(Join(kind, tuple(keys)))

    def _common_names(self, left: list[Relation], right: list[Relation]) -> list[str]:
        lefts, rights = ([each for relation in side for each in relation.fields()] for side in (left, right))
        self.session.report_unknown(lefts + rights)
        shared = {each.name for each in rights if not each.rest}
        return [each.name for each in lefts if each.name in shared]

    def _using(self, names: list[str], scope: Scope, count: int, is_merged: bool) -> Keys:
        keys: Keys = []
        shared = {}
        for name in names:
            left, right = scope.joined(name, count)
            keys += self.keys(left, right)
            self.facts.deciding["join"] |= left.sources | right.sources
            self.facts.opaque |= left.sources | right.sources
            # The standard defines the column as COALESCE of the two.
            shared[name] = merge([left.named(name), right])
        if is_merged:
            scope.share(shared)
        return keys


def _qualifiers(table: str, has_alias: bool) -> list[str]:
    """The names that a column can give for its table. An alias hides only the bare one."""
    names = [table]
    while "." in table:
        table = table.partition(".")[2]
        names.append(table)
    return names[:-1] if has_alias else names


def _hides_table(call: exp.Expr) -> bool:
    name = function_name(call)
    is_table_argument = name == "table" and any(isinstance(each, (exp.Column, exp.Query)) for each in call.expressions)
    return is_table_argument or name in _HIDE_TABLES


def _is_long_name(name: exp.Expr | None) -> bool:
    return isinstance(name, exp.Dot) and not isinstance(name.expression, exp.Func)


def _is_bracketed_join(node: exp.Expr) -> bool:
    inner = node.this
    return isinstance(inner, exp.Table) or (
        isinstance(inner, exp.Subquery) and bool(inner.alias or inner.args.get("joins") or _is_bracketed_join(inner))
    )


def _position(node: exp.Expr) -> int:
    return next((each.meta["start"] for each in node.find_all(exp.Identifier) if "start" in each.meta), 0)
