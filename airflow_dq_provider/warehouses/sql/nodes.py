"""Short ways to build the expression trees that every engine reads alike."""

from collections.abc import Iterable, Sequence
from functools import reduce

from sqlglot import exp

Node = exp.Expr


def verbatim(sql: str) -> Node:
    """SQL that is already rendered, or that the user wrote and `rules.sql_text` has accepted."""
    return exp.Var(this=sql)


def column(name: str, table: str | None = None) -> Node:
    return exp.Column(this=exp.Identifier(this=name, quoted=True), table=table and exp.Identifier(this=table))


def bare(value: Node) -> Node:
    """The column that a value is made from, if any."""
    return value.find(exp.Column) or value


def table(parts: Sequence[str]) -> Node:
    names = [exp.Identifier(this=part, quoted=True) for part in reversed(parts)]
    return exp.Table(**dict(zip(("this", "db", "catalog"), names, strict=False)))


def integer(number: int) -> Node:
    return exp.Literal.number(number)


def call(function: str, *arguments: Node) -> Node:
    """A call by the engine's own name for the function, which sqlglot leaves alone."""
    return exp.Anonymous(this=function, expressions=list(arguments))


def cast(value: Node, type_name: str, function: str = "CAST") -> Node:
    # Not exp.Cast, which sqlglot rewrites to other types and to TRY_CAST.
    return call(function, exp.Alias(this=value, alias=verbatim(type_name)))


def alias(value: Node, name: str) -> Node:
    return exp.Alias(this=value, alias=exp.Identifier(this=name))


def paren(value: Node) -> Node:
    return value if isinstance(value, exp.Paren | exp.Column) else exp.Paren(this=value)


def negate(condition: Node) -> Node:
    return exp.Not(this=paren(condition))


def is_null(value: Node) -> Node:
    return exp.Is(this=paren(value), expression=exp.Null())


def not_null(value: Node) -> Node:
    return negate(is_null(value))


def equals(left: Node, right: Node) -> Node:
    return exp.EQ(this=left, expression=right)


def among(value: Node, choices: Iterable[Node]) -> Node:
    return exp.In(this=value, expressions=list(choices))


def all_of(*conditions: Node | None) -> Node | None:
    present = [condition for condition in conditions if condition is not None]
    return _join(exp.And, present) if present else None


def every(conditions: Iterable[Node]) -> Node:
    return _join(exp.And, list(conditions))


def any_of(conditions: Iterable[Node]) -> Node:
    return _join(exp.Or, list(conditions))


def _join(connector: type[exp.And] | type[exp.Or], conditions: list[Node]) -> Node:
    parts = [paren(part) if isinstance(part, exp.Connector) else part for part in conditions]
    return reduce(lambda left, right: connector(this=left, expression=right), parts)


def when(condition: Node | None, value: Node, otherwise: Node | None = None) -> Node:
    """Unlike AND, this promises that `value` is computed only where the condition holds."""
    return value if condition is None else exp.Case(ifs=[exp.If(this=condition, true=value)], default=otherwise)


def count_rows(*conditions: Node | None) -> Node:
    """Count the rows that meet every condition, each tried only where those before it hold."""
    present = [condition for condition in conditions if condition is not None]
    if not present:
        return call("COUNT", exp.Star())
    return call("COUNT", reduce(lambda value, condition: when(condition, value), reversed(present), integer(1)))


def select(
    values: Iterable[Node], source: Node, where: Node | None = None, group_by: Iterable[Node] = ()
) -> exp.Select:
    query = exp.Select(expressions=list(values), from_=exp.From(this=source))
    if where is not None:
        query.set("where", exp.Where(this=where))
    if keys := list(group_by):
        query.set("group", exp.Group(expressions=keys))
    return query


def repeated(values: Iterable[Node], source: Node, where: Node | None, group_by: Iterable[Node]) -> exp.Select:
    """A query for the groups of more than one row."""
    query = select(values, source, where, group_by)
    query.set("having", exp.Having(this=exp.GT(this=count_rows(), expression=integer(1))))
    return query


def subquery(query: exp.Select, name: str) -> Node:
    return exp.Subquery(this=query, alias=exp.TableAlias(this=exp.Identifier(this=name)))
