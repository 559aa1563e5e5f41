"""The demo: a real Airflow in a folder of its own, run over real flights."""

from airflow_dq_provider.model.errors import DataQualityError


class DemoError(DataQualityError):
    """A step of the demo did not go as it is told."""
