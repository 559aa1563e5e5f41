"""What can be asked of a warehouse. Equal metrics are measured once, whichever rules need them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from airflow_dq_provider.model.measurement import Group

if TYPE_CHECKING:
    from airflow_dq_provider.warehouses.base import Warehouse

ByGroup = dict[Group, Any]


@dataclass(frozen=True)
class Scan:
    """One pass over some rows. Its parts are rendered SQL."""

    warehouse: "Warehouse"
    table: str
    where: str | None
    groups: tuple[str, ...]
    flags: tuple[str, ...]


@dataclass(frozen=True)
class Aggregate:
    """A plain aggregate, which shares its scan's query."""

    scan: Scan
    expression: str


@dataclass(frozen=True)
class Query:
    """A query of its own, whose rows are a group's values and then the metric."""

    warehouse: "Warehouse"
    sql: str
    flags: tuple[str, ...]


@dataclass(frozen=True)
class Computed:
    """A value that takes more than one plain query. `sql` is what to show of it."""

    key: tuple[object, ...]
    compute: Callable[[], ByGroup] = field(compare=False)
    sql: tuple[str, ...] = ()


Metric = Aggregate | Query | Computed
