"""Whether a table is classified and graded."""

from airflow_dq_provider.health.facts import Facts
from airflow_dq_provider.health.features.verdicts import declared, full, some, zero
from airflow_dq_provider.model.health import Feature


def classified(facts: Facts) -> Feature:
    return declared("catalog", facts.asset.catalog)


def graded(facts: Facts) -> Feature:
    return declared("level", facts.asset.level)


def columns_graded(facts: Facts) -> Feature:
    named = [name for name, level in (facts.asset.column_security or {}).items() if level.strip()]
    if not named:
        return declared("column_security", None)
    existing = {column.name for column in facts.entry.columns}
    if found := [name for name in named if name.lower() in existing]:
        return full(f"column_security grades {some(found)}")
    return zero(f"column_security grades only {some(named)}, which it lacks", "Name its columns in column_security.")
