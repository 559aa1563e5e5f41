"""SQL to edges, and the graph."""

from collections.abc import Mapping, Sequence

from airflow_dq_provider.lineage.result import Lineage

__all__ = ["Lineage", "parse_lineage"]


def parse_lineage(
    sql: str,
    *,
    dialect: str | None = None,
    schema: Mapping[str, Sequence[str]] | None = None,
    variables: Mapping[str, object] | None = None,
    database: str | None = None,
) -> Lineage:
    """Find what a SQL script reads and writes, down to columns. Bad SQL gives ``problems``, never an exception.

    :param dialect: a sqlglot dialect, such as ``hive``, ``spark`` or ``postgres``.
    :param schema: a table's lower-case name, as the result gives it, to its ordered columns, partition columns last.
        It is never iterated. ``get`` is called at most once a table, and only when a star, a position or an
        unqualified column needs it.
    :param variables: values for ``${name}``, ``${hivevar:name}`` and ``${hiveconf:name}``.
    :param database: the database of unqualified tables, until the script says ``USE``.
    """
    # sqlglot is slow to import, and Airflow imports this package in every task.
    from airflow_dq_provider.lineage.parsing.script import parse_script

    return parse_script(sql, dialect, schema, variables or {}, database)
