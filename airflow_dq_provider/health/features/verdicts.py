"""Short ways to state a feature."""

from airflow_dq_provider.model.health import Feature

NEEDS_LINEAGE = "Fill the table from an Airflow task, or load its SQL with dq lineage import."
PARTLY_UNDERSTOOD = Feature(None, "its SQL was understood only in part")


def full(evidence: str) -> Feature:
    return Feature(1.0, evidence)


def zero(evidence: str, fix: str) -> Feature:
    return Feature(0.0, evidence, fix)


def partly(value: float, evidence: str, fix: str) -> Feature:
    return full(evidence) if value >= 1 else Feature(value, evidence, fix)


def unmeasured(why: str, how: str | None = None) -> Feature:
    """Without `how`, the feature does not apply."""
    return Feature(None, why, how)


def declared(key: str, value: str | None) -> Feature:
    if value and value.strip():
        return full(f"{key} is {value}")
    return zero(f"{key} is not declared", f"Set {key} under asset, or as a table property.")


def some(names: list[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
