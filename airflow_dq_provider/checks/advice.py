"""What is valid in a monitor, and probably not what its author meant."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise, product

from airflow_dq_provider.checks.check import Check
from airflow_dq_provider.checks.kinds.cross_table_diff import CrossTableDiff
from airflow_dq_provider.checks.run import checks_of
from airflow_dq_provider.model.result import Category, Status, Strength
from airflow_dq_provider.rules.conditions import Condition, Term
from airflow_dq_provider.rules.dates import left_unfilled
from airflow_dq_provider.rules.monitor import Monitor

_MOST_TRIALS = 1000


def warnings_for(monitor: Monitor) -> Iterator[str]:
    if not monitor.enabled_rules:
        yield f"{monitor.table} has no enabled rule, so nothing is checked"
    for rule in checks_of(monitor):
        if isinstance(rule, CrossTableDiff) and _compares_with_itself(rule, monitor):
            yield f"{monitor.table}: '{rule.name}' compares the table with itself: 'other' may lack a conn_id"
        if rule.strength is Strength.STRONG and (reason := _why_it_cannot_block(rule, monitor.block_on)):
            yield f"{monitor.table}: the conditions of the strong rule '{rule.name}' can never block, because {reason}"
    keys = ("where", "condition", "sql", "rows_sql")
    texts = [getattr(holder, key, None) or "" for holder in (monitor, *monitor.enabled_rules) for key in keys]
    for mistyped in dict.fromkeys(found for text in texts for found in left_unfilled(text)):
        yield f"{monitor.table}: {mistyped} is not a date expression, so it stays in the SQL as typed"
    if not monitor.notify and (monitor.enabled_rules or monitor.ready_by is not None):
        yield f"{monitor.table} notifies nobody: add 'notify' here, or under 'defaults' in dq.yaml"


def _compares_with_itself(rule: CrossTableDiff, monitor: Monitor) -> bool:
    other = rule.other
    is_same_table = other.table.lower() == monitor.table.lower() and other.conn_id in (None, monitor.conn_id)
    is_same_rows = other.partition in (None, monitor.partition) and other.where == (rule.where or monitor.where)
    return is_same_table and is_same_rows and other.keys in ((), rule.keys) and other.columns in ((), rule.columns)


def _why_it_cannot_block(rule: Check, block_on: frozenset[Category]) -> str | None:
    conditions = rule.conditions
    statuses = {Status(key) for key in ("orange", "red") if key in conditions and _can_be(True, conditions[key], rule)}
    if rule.is_dynamic or ("expect" in conditions and _can_be(False, conditions["expect"], rule)):
        statuses.add(Status.ORANGE if "red" in conditions else Status.RED)
    categories = sorted(f"strong_{status}" for status in statuses)
    if not categories:
        return "every possible value passes them"
    return f"block_on lacks {' and '.join(categories)}" if block_on.isdisjoint(categories) else None


def _can_be(verdict: bool, condition: Condition, rule: Check) -> bool:
    """Try each quantity at, between and beyond the numbers that it is compared with."""
    trials = {_quantity(term): _trial_values(term, condition, rule) for term in condition.terms}
    if math.prod(map(len, trials.values())) > _MOST_TRIALS:
        return True

    def outcome(values: tuple[Fraction, ...]) -> bool | None:
        measured = dict(zip(trials, values, strict=True))
        return condition.holds(lambda term: measured[_quantity(term)])

    return verdict in map(outcome, product(*trials.values()))


def _quantity(term: Term) -> tuple[str, bool]:
    return term.subject, term.is_percent


def _trial_values(term: Term, condition: Condition, rule: Check) -> list[Fraction]:
    alike = [number for other in condition.terms if _quantity(other) == _quantity(term) for number in other.numbers]
    edges = sorted({Fraction(0), Fraction(1), *alike})
    values = [edges[0] - 1, *edges, *((low + high) / 2 for low, high in pairwise(edges)), edges[-1] + 1]
    is_count = not rule.may_be_negative
    has_floor = term.subject == "change" or (is_count and term.subject == "value")
    is_share_of_own_rows = term.subject == "value" and not rule.has_own_baseline
    has_ceiling = is_count and term.is_percent and (term.subject == "drop" or is_share_of_own_rows)
    return [value for value in values if not (has_floor and value < 0) and not (has_ceiling and value > 1)]
