"""Reading catalogs in bulk, one module for each kind of engine."""

from importlib import import_module

from airflow_dq_provider.health.collectors.base import Collector
from airflow_dq_provider.warehouses import DRIVERS
from airflow_dq_provider.warehouses.base import Warehouse


def collector_for(warehouse: Warehouse) -> Collector:
    """May ask the server which engine it is, and so raise CheckError."""
    kind: type[Collector] = import_module(f"{__name__}.{DRIVERS[warehouse.dialect]}").COLLECTOR
    return kind(warehouse)
