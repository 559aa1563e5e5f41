"""The rules as a person would write them in SQL."""

from benchmarks.peers.rules import STATISTICS

_MATCHES = {"postgres": "{} ~ '^{}$'", "duckdb": "regexp_full_match({}, '{}')", "spark": "{} RLIKE '^{}$'"}


def is_valid(rule, engine):
    """What each row must meet, or None if the rule is not about single rows."""
    match rule.kind:
        case "nulls":
            return f"{rule.column} IS NOT NULL"
        case "range":
            return f"{rule.column} BETWEEN {rule.low} AND {rule.high}"
        case "values":
            return f"{rule.column} IN {rule.values}"
        case "regex":
            return _MATCHES[engine].format(rule.column, rule.text)
        case "at_most":
            return rule.text
    return None


def aggregate(rule, engine):
    """What measures the rule in a plain scan, or None if that takes more."""
    if valid := is_valid(rule, engine):
        return f"COUNT(*) FILTER (WHERE NOT ({valid}))"
    if rule.kind in STATISTICS:
        return f"{rule.kind.upper()}({rule.column})"
    return {"rows": "COUNT(*)", "freshness": f"MAX({', '.join(rule.columns)})"}.get(rule.kind)


def holds(rule, engine):
    """Whether a rule on a plain aggregate passes."""
    value = aggregate(rule, engine)
    if rule.kind == "freshness":
        return f"{value} >= TIMESTAMP '{rule.oldest}'"
    return f"{value} >= {rule.low}" if rule.low is not None else f"{value} <= {rule.high}"


def orphans(rule, table, parent):
    """The FROM and WHERE of the rows without a parent."""
    key = rule.column
    return f"{table} c WHERE c.{key} IS NOT NULL AND NOT EXISTS (SELECT 1 FROM {parent} p WHERE p.{key} = c.{key})"


def repeated_keys(rule, table):
    key = ", ".join(rule.columns)
    return f"SELECT COUNT(*) AS copies FROM {table} GROUP BY {key} HAVING COUNT(*) > 1"
