"""What a condition says about the rows scanned, and which columns a join compares."""

from sqlglot import exp

from airflow_dq_provider.lineage.parsing.markers import UNSET
from airflow_dq_provider.lineage.result import Operator

_OPERATORS: dict[type, tuple[Operator, Operator]] = {
    exp.EQ: ("in", "in"),
    exp.LT: ("<", ">"),
    exp.LTE: ("<=", ">="),
    exp.GT: (">", "<"),
    exp.GTE: (">=", "<="),
}
_WRAPPERS = (exp.Cast, exp.TryCast, exp.Paren, exp.DateStrToDate)
Bound = tuple[Operator, tuple[str, ...]]


def operands(node: exp.Expr, connective: type[exp.Expr]) -> list[exp.Expr]:
    """The terms of a chain of AND or of OR, in order."""
    terms, pending = [], [node]
    while pending:
        node = pending.pop()
        while (kind := type(node)) is connective or kind is exp.Paren:
            if kind is connective:
                pending.append(node.args["expression"])
            node = node.args["this"]
        terms.append(node)
    return terms


def constant(node: exp.Expr | None) -> str | None:
    """A literal's text, also under a cast such as ``DATE '2026-01-02'``."""
    while type(node) in _WRAPPERS:
        node = node.args["this"]  # type: ignore[union-attr]
    if type(node) is exp.Literal:
        text = str(node.args["this"])
        return None if UNSET in text else text
    if type(node) is exp.Neg and type(node.this) is exp.Literal:
        return f"-{node.this.name}"
    if type(node) is exp.Boolean:
        return str(node.this).lower()
    return None


def bounds(term: exp.Expr) -> tuple[exp.Column, list[Bound]] | None:
    """If the term only compares one column with constants, return the column and the comparisons."""
    kind, args = type(term), term.args
    if kind is exp.Or:
        return _alternatives(term)
    left = args.get("this")
    if kind in _OPERATORS:
        right = args["expression"]
        if type(left) is type(right):
            return None
        is_reversed = type(left) is not exp.Column
        column, value = (right, constant(left)) if is_reversed else (left, constant(right))
        if type(column) is exp.Column and value is not None:
            return column, [(_OPERATORS[kind][is_reversed], (value,))]
    elif type(left) is exp.Column:
        if kind is exp.Between and not args.get("symmetric"):
            low, high = constant(args["low"]), constant(args["high"])
            if low is not None and high is not None:
                return left, [(">=", (low,)), ("<=", (high,))]
        elif kind is exp.In:
            values = [constant(each) for each in term.expressions]
            if values and None not in values:
                return left, [("in", tuple(value for value in values if value is not None))]
    return None


def _alternatives(term: exp.Expr) -> tuple[exp.Column, list[Bound]] | None:
    column, values = None, list[str]()
    for alternative in operands(term, exp.Or):
        found = bounds(alternative)
        if not found or found[1][0][0] != "in" or (column is not None and found[0] != column):
            return None
        column = found[0]
        values += found[1][0][1]
    return (column, [("in", tuple(values))]) if column else None
