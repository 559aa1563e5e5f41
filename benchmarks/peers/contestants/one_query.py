"""One query for everything: distinct counts beside the plain aggregates, and subqueries for the other tables."""

from benchmarks.peers import sql
from benchmarks.peers.contestants import floor
from benchmarks.peers.rules import RULES, TABLE


def prepare(job):
    text = f"SELECT {', '.join(_value(rule, job) for rule in RULES)} FROM {job.schema}.{TABLE}"
    return lambda: floor.judge(floor.measure([(RULES, text)], job, connections=1))


def _value(rule, job):
    if rule.kind == "duplicates":
        return f"COUNT(*) - COUNT(DISTINCT {', '.join(rule.columns)})"
    return sql.aggregate(rule, job.engine) or f"({floor.query(rule, job)})"
