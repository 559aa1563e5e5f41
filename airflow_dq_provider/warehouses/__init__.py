"""Connections to warehouses, and their catalogs."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, cast

from airflow_dq_provider.model.dialects import standard_dialect
from airflow_dq_provider.model.errors import UsageError, nearest_spelling

if TYPE_CHECKING:
    from airflow_dq_provider.warehouses.engine import Engine

# Dialects with one driver can stand behind the same kind of connection. The driver's name is also its extra's.
DRIVERS = {
    "duckdb": "duckdb",
    "hive": "hive",
    "mysql": "mysql",
    "postgres": "postgres",
    "spark": "hive",
    "sqlite": "sqlite",
    "starrocks": "mysql",
    "trino": "trino",
}


def missing_extra(dialect: str, error: ImportError) -> UsageError:
    command = f"pip install 'airflow-dq-provider[{DRIVERS[dialect]}]'"
    return UsageError(f"{dialect} needs a package that is not installed ({error.name or error}): {command}")


def known_dialect(name: str) -> str:
    dialect = standard_dialect(name)
    if dialect not in DRIVERS:
        raise UsageError(f"unknown dialect '{name}'{nearest_spelling(name, DRIVERS)}: use {', '.join(DRIVERS)}")
    return dialect


class _Engines(Mapping[str, "Engine"]):
    """Imports an engine, and with it its driver, when it is first looked up."""

    def __getitem__(self, dialect: str) -> "Engine":
        if dialect not in self:
            raise KeyError(dialect)
        try:
            return cast("Engine", import_module(f"{__name__}.engines.{dialect}").ENGINE)
        except ImportError as error:
            raise missing_extra(dialect, error) from None

    def __contains__(self, dialect: object) -> bool:
        return dialect in DRIVERS

    def __iter__(self) -> Iterator[str]:
        return iter(DRIVERS)

    def __len__(self) -> int:
        return len(DRIVERS)


ENGINES: Mapping[str, "Engine"] = _Engines()
