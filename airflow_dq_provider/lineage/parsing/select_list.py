"""The columns that a select list makes."""

import re

from sqlglot import exp

from airflow_dq_provider.lineage.parsing.expressions import lower_name
from airflow_dq_provider.lineage.parsing.from_clause import FromClause, function_name
from airflow_dq_provider.lineage.parsing.relations import NOTHING, Field, unknown_columns
from airflow_dq_provider.lineage.parsing.scope import Scope

_PATTERN_SIGN = re.compile(r"\.[*+]|\?\+|\w\|\w|^\[[\w-]++\]|^\.")
# Only these patterns are run, because an arbitrary one could take exponential time.
_SAFE_PATTERN = re.compile(
    r"\^?(?:\(\?!)?(?:\([\w|]*+\)|\w|\.(?![*+])|\[[\w-]++\])*+(?:\?\+|\$?\))?(?:\.[*+](?:\w|\([\w|]*+\))*+){0,2}\$?"
)
_TABLE_FUNCTIONS = ("json_tuple", "parse_url_tuple", "inline", "inline_outer", "stack")


def select_list(walk: FromClause, items: list[exp.Expr], scope: Scope) -> list[Field]:
    fields: list[Field] = []
    for item in items:
        if type(item) is exp.Alias:
            field = walk.value(item.args["this"], scope).named(item.alias.lower())
            scope.aliases[field.name] = field
            fields.append(field)
        else:
            fields += _unaliased(walk, item, scope)
    walk.session.check_width(len(fields))
    selected = walk.facts.selected
    for field in fields:
        selected |= field.sources
        if field.sources and not field.origins:
            walk.facts.is_computed = True
    return fields


def _unaliased(walk: FromClause, item: exp.Expr, scope: Scope) -> list[Field]:
    if type(item) is exp.Column:
        inner = item.args["this"]
        if type(inner) is exp.Star:
            return _modified(walk, inner, walk.star(item, scope), scope)
        name = lower_name(inner)
        if inner.args.get("quoted") and walk.session.is_hive_like and _PATTERN_SIGN.search(name):
            return _matching(walk, name, walk.star(item, scope))
        return [walk.column(item, scope).named(name)]
    if isinstance(item, exp.Star):
        return _modified(walk, item, walk.star(item, scope), scope)
    if isinstance(item, exp.Dot) and item.is_star:
        return [unknown_columns(walk.sources(item.this, scope))]
    if isinstance(item, exp.QueryTransform):
        sources = walk.sources(item.expressions, scope)
        outputs = item.args.get("schema")
        return [
            Field(name, sources) for name in (map(lower_name, outputs.expressions) if outputs else ("key", "value"))
        ]
    if isinstance(item, exp.Aliases):
        return walk.function_columns(item.this, [lower_name(each) for each in item.expressions], scope)
    if walk.session.is_hive_like and (isinstance(item, exp.Explode) or function_name(item) in _TABLE_FUNCTIONS):
        return walk.function_columns(item, [], scope)
    return [walk.value(item, scope).named(_implied_name(item, walk.session.dialect))]


def _implied_name(item: exp.Expr, dialect: str) -> str:
    """The name that an engine gives an expression with no alias, where that is simple to say."""
    while isinstance(item, (exp.Paren, exp.Cast)):
        item = item.this
    if isinstance(item, (exp.Column, exp.Dot)):
        return lower_name(item)
    if dialect == "postgres":
        item = item.this if isinstance(item, exp.Window) else item
        if isinstance(item, exp.Anonymous):
            return lower_name(item)
        if isinstance(item, (exp.Sum, exp.Count, exp.Min, exp.Max, exp.Avg, exp.Coalesce, exp.Case)):
            return item.key
    return ""


def _modified(walk: FromClause, star: exp.Expr, fields: list[Field], scope: Scope) -> list[Field]:
    """Apply a star's EXCEPT, REPLACE and RENAME."""
    if not any(star.args.values()):
        return fields
    dropped = {lower_name(each) for each in star.args.get("except_") or () if not _is_struct_field(each, scope)}
    changed = {
        each.alias.lower(): walk.value(each.this, scope).named(each.alias.lower())
        for each in star.args.get("replace") or ()
    }
    for each in star.args.get("rename") or ():
        changed[lower_name(each.this)] = walk.value(each.this, scope).named(each.alias.lower())
    gone = dropped | changed.keys()
    kept = [changed.pop(each.name, each.without(gone)) for each in fields if each.name not in dropped]
    return kept + list(changed.values())


def _is_struct_field(column: exp.Expr, scope: Scope) -> bool:
    return bool(column.text("table")) and not scope.relation(column.text("table").lower())


def _matching(walk: FromClause, pattern: str, fields: list[Field]) -> list[Field]:
    """The columns that Hive's quoted regular expression selects."""
    branches = [pattern] if "(" in pattern else pattern.split("|")
    if pattern.count("(") < 5 and all(_SAFE_PATTERN.fullmatch(each) for each in branches):
        try:
            matches = re.compile(pattern).fullmatch
        except re.error:
            pass
        else:
            return [each for each in fields if each.rest or matches(each.name[:256])]
    walk.session.report("unsupported", "a pattern of column names is not understood")
    return [unknown_columns(NOTHING)]
