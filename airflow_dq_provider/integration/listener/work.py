"""Finds the SQL that a task ran: in its operator's attributes, and in what its hooks reported."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from airflow_dq_provider.lineage.work import Destination, Piece, Script

# In order of preference. A transfer's destination is taken out first.
_CONNECTIONS = (
    "source_conn_id",
    "sql_conn_id",
    "conn_id",
    "_conn_id",
    "hive_cli_conn_id",
    "hiveserver2_conn_id",
    "mysql_conn_id",
    "mssql_conn_id",
    "postgres_conn_id",
    "oracle_conn_id",
    "vertica_conn_id",
    "trino_conn_id",
    "presto_conn_id",
    "gcp_conn_id",
    "aws_conn_id",
)
# A transfer's attributes: its table, that table's connection, and SQL that runs there before and after.
_TRANSFERS = (
    ("destination_table", "destination_conn_id", "preoperator", ""),
    ("hive_table", "hive_cli_conn_id", "", ""),
    ("mysql_table", "mysql_conn_id", "mysql_preoperator", "mysql_postoperator"),
)
# Operators whose connection does not tell the dialect.
_DIALECTS = {
    "SparkSqlOperator": "spark",
    "AthenaOperator": "athena",
    "RedshiftDataOperator": "redshift",
    "BigQueryInsertJobOperator": "bigquery",
}


def scripts_of(task: Any, reported: Sequence[Any] = (), *, all_reported: bool = True) -> list[Script]:
    """`reported` holds the hook lineage collector's `sql_job` entries. `all_reported` is False if it may lack some."""
    own = _operator_scripts(task)
    if any(script.destination for script in own):
        return own
    by_connection = defaultdict(list)
    for entry in reported:
        if conn_id := _text(entry.context, getattr(entry.context, "conn_name_attr", "")):
            by_connection[conn_id, _hook_database(entry)].append(entry)
    ran = [_hook_script(conn_id, database, entries) for (conn_id, database), entries in by_connection.items()]
    if not own:
        return ran
    [script] = own
    same = [other for other in ran if other.conn_id == script.conn_id]
    # Hooks give row counts too, but list a repeated statement only once, which loses the order.
    if len(same) == 1 and all_reported and all(entry.count == 1 for entry in reported):
        script = replace(script, pieces=same[0].pieces)
    return [script, *(other for other in ran if other not in same)]


def _operator_scripts(task: Any) -> list[Script]:
    pieces = _pieces(_operator_sql(task))
    if not pieces:
        return []
    for table, connection, before, after in _TRANSFERS:
        if _text(task, table) and _text(task, connection):
            return _transfer_scripts(task, pieces, table, connection, before, after)
    conn_id = _first_text(task, [_text(task, "conn_id_field"), *_CONNECTIONS])
    if not conn_id:
        return []
    dialect = next((_DIALECTS[kind.__name__] for kind in type(task).__mro__ if kind.__name__ in _DIALECTS), None)
    if not _text(task, "hql"):
        return [Script(conn_id, pieces, dialect, _text(task, "database") or None)]
    # HiveCliHook passes the task's context variables as well.
    context = {name.lower().replace("_", ".", 2): value for name, value in os.environ.items() if "_CTX_" in name}
    variables = context | dict(getattr(task, "hiveconfs", None) or {})
    return [Script(conn_id, pieces, "hive", _text(task, "schema") or None, variables)]


def _operator_sql(task: Any) -> Any:
    configuration = getattr(task, "configuration", None)
    if isinstance(configuration, Mapping) and isinstance(job := configuration.get("query"), Mapping):
        return job.get("query")
    # Other operators have a `query` that is not SQL.
    is_sql = _text(task, "sql_conn_id") or any(kind.__name__ in _DIALECTS for kind in type(task).__mro__)
    return _text(task, "hql") or getattr(task, "sql", None) or (_text(task, "query") if is_sql else None)


def _transfer_scripts(
    task: Any, pieces: tuple[Piece, ...], table: str, connection: str, before: str, after: str
) -> list[Script]:
    conn_id = _text(task, connection)
    destination = Destination(
        conn_id,
        _text(task, table),
        columns=tuple((getattr(task, "insert_args", None) or {}).get("target_fields") or ()),
        partition=tuple((key.lower(), str(value)) for key, value in (getattr(task, "partition", None) or {}).items()),
        keeps_names=bool(getattr(task, "create", False)),
    )
    source = _first_text(task, [name for name in _CONNECTIONS if name != connection])
    variables = dict(getattr(task, "hive_conf", None) or {})
    scripts = [
        Script(conn_id, _pieces(getattr(task, before, None))),
        Script(source, pieces, variables=variables, destination=destination),
        Script(conn_id, _pieces(getattr(task, after, None))),
    ]
    return [script for script in scripts if script.pieces and script.conn_id]


def _hook_script(conn_id: str, database: str | None, entries: Iterable[Any]) -> Script:
    pieces = []
    for entry in entries:
        rows = entry.value.get("row_count")
        pieces.append(Piece(str(entry.value["sql"]), rows * entry.count if isinstance(rows, int) else None))
    return Script(conn_id, tuple(pieces), database=database)


def _hook_database(entry: Any) -> str | None:
    return entry.value.get("default_schema") or None


def _pieces(sql: Any) -> tuple[Piece, ...]:
    texts = sql if isinstance(sql, list | tuple) else [sql]
    return tuple(Piece(text) for text in texts if isinstance(text, str) and text.strip())


def _text(owner: Any, attribute: str) -> str:
    value = getattr(owner, attribute, None)
    return value if isinstance(value, str) else ""


def _first_text(owner: Any, attributes: Iterable[str]) -> str:
    return next(filter(None, (_text(owner, name) for name in attributes)), "")
