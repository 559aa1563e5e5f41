"""Each engine's SQL differences."""

from airflow_dq_provider.warehouses.sql.dialects import (
    DuckDbSql,
    HiveSql,
    MySqlSql,
    PostgresSql,
    SparkSql,
    SqliteSql,
    StarRocksSql,
    TrinoSql,
)
from airflow_dq_provider.warehouses.sql.standard import Sql

_DIALECTS = (DuckDbSql, HiveSql, MySqlSql, PostgresSql, SparkSql, SqliteSql, StarRocksSql, TrinoSql)
SQL: dict[str, Sql] = {dialect.name: dialect() for dialect in _DIALECTS}

__all__ = ["SQL", "Sql"]
