"""The features. Each is the function of its name in one of these modules."""

from collections.abc import Callable

from airflow_dq_provider.health.facts import Facts
from airflow_dq_provider.health.features import activity, design, quality, security, specification, storage
from airflow_dq_provider.model.health import FEATURES, Feature

_MODULES = (specification, storage, activity, design, quality, security)
MEASURES: dict[str, Callable[[Facts], Feature]] = {
    name: next(getattr(module, name) for module in _MODULES if hasattr(module, name)) for name in FEATURES
}
