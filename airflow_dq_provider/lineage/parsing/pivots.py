"""The columns of PIVOT and UNPIVOT."""

from sqlglot import exp

from airflow_dq_provider.lineage.parsing.expressions import Expressions, lower_name
from airflow_dq_provider.lineage.parsing.relations import NOTHING, Field, unknown_columns
from airflow_dq_provider.lineage.parsing.scope import Scope


def pivoted(walk: Expressions, pivot: exp.Expr, scope: Scope) -> list[Field]:
    walk.facts.is_computed = True
    clauses = pivot.args.get("fields") or []
    consumed = {lower_name(column) for part in pivot.expressions + clauses for column in part.find_all(exp.Column)}
    made = _unpivot(walk, pivot, scope) if pivot.args.get("unpivot") else _pivot(walk, pivot, scope)
    return [each.without(consumed) for each in scope.star() if each.name not in consumed] + made


def _pivot(walk: Expressions, pivot: exp.Expr, scope: Scope) -> list[Field]:
    keys = walk.sources(pivot.args.get("fields") or [], scope)
    values = [walk.sources(each, scope) | keys for each in pivot.expressions]
    names = [lower_name(each) for each in pivot.args.get("columns") or ()]
    if not names or not values:
        return [unknown_columns(NOTHING.union(*values))]
    return [Field(name, values[index % len(values)]) for index, name in enumerate(names)]


def _unpivot(walk: Expressions, pivot: exp.Expr, scope: Scope) -> list[Field]:
    names = [lower_name(each) for part in pivot.expressions for each in _members(part)]
    labels, rows = [], []
    for clause in pivot.args.get("fields") or ():
        labels.append(Field(lower_name(clause.this)))
        rows += [_members(each) for each in clause.expressions]
    values = [
        Field(name, walk.sources([c for row in rows for c in row[at : at + 1]], scope)) for at, name in enumerate(names)
    ]
    return values + labels if pivot.args.get("value_columns_first") else labels + values


def _members(node: exp.Expr) -> list[exp.Expr]:
    node = node.this if isinstance(node, exp.Alias) else node
    return node.expressions if isinstance(node, exp.Tuple) else [node]
