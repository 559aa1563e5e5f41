"""Whether a table is monitored, and how its checks and deadlines went."""

from statistics import fmean

from airflow_dq_provider.health.facts import Facts
from airflow_dq_provider.health.features.verdicts import full, partly, some, unmeasured, zero
from airflow_dq_provider.model.health import Feature
from airflow_dq_provider.model.result import Status
from airflow_dq_provider.model.values import counted

_TRIGGERED = {Status.ORANGE, Status.RED, Status.ERROR}
_SET_DEADLINE = "Give its monitor a ready_by time."


def timeliness_monitored(facts: Facts) -> Feature:
    if facts.ready_by:
        return full(f"ready_by is {facts.ready_by}")
    if dags := sorted({task.dag_id for task in facts.tasks if task.has_deadline}):
        return full(f"the DAG {some(dags)} has a deadline")
    return zero("no ready_by, and no producing DAG with a deadline", _SET_DEADLINE)


def table_rules(facts: Facts) -> Feature:
    return _has_rules(facts.table_rules, "table", "row_count")


def column_rules(facts: Facts) -> Feature:
    return _has_rules(facts.column_rules, "column", "null_count")


def timeliness_sla(facts: Facts) -> Feature:
    if not facts.ready_by:
        return unmeasured("it has no ready_by", _SET_DEADLINE)
    if not facts.cycles:
        return unmeasured("no deadline has passed since it was first checked", "Run its monitor in every cycle.")
    values = [min(1.0, max(0.0, 1 - ((ready or facts.at) - due) / length)) for due, length, ready in facts.cycles]
    evidence = f"ready on time in {values.count(1)} of {counted(len(values), 'cycle')}"
    return partly(fmean(values), evidence, f"Have it loaded and checked by {facts.ready_by}.")


def table_sla(facts: Facts) -> Feature:
    return _passed_share(facts, "table")


def column_sla(facts: Facts) -> Feature:
    return _passed_share(facts, "column")


def _has_rules(count: int, level: str, example: str) -> Feature:
    if count:
        return full(counted(count, f"{level} rule"))
    return zero(f"no enabled {level} rule", f"Add a {level} rule, such as {example}.")


def _passed_share(facts: Facts, level: str) -> Feature:
    results = [result for result in facts.results if bool(result.columns) == (level == "column")]
    if not (results and facts.checked_for):
        return unmeasured(f"no {level} rule has a recent result", f"Run a {level} rule, in a gate or with dq check.")
    if all(result.status is Status.NO_BASELINE for result in results):
        return unmeasured(f"no {level} rule has a baseline yet", "Keep running its rules.")
    triggered = [result.rule for result in results if result.status in _TRIGGERED]
    rules, day = counted(len(results), f"{level} rule"), facts.checked_for.astimezone(facts.at.tzinfo).date()
    evidence = f"{len(triggered)} of {rules} triggered in the latest cycle, on {day}"
    return partly(1 - len(triggered) / len(results), evidence, f"Mend what triggers {some(triggered)}.")
