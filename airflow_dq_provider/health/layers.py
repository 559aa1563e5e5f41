"""Which layer of the warehouse a table is in."""

from collections.abc import Sequence

from airflow_dq_provider.model.table import Table
from airflow_dq_provider.rules.health_settings import Layer


def layer_of(table: Table, layers: Sequence[Layer]) -> int | None:
    """The layer's position, lowest first. The table's own prefix decides before its database's name."""
    for name in (table.name, table.database.rpartition(".")[2] + "_"):
        for position, layer in enumerate(layers):
            if any(name.startswith(f"{prefix.lower().rstrip('_')}_") for prefix in layer.names):
                return position
    return None
