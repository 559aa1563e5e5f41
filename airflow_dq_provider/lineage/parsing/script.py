"""A script's statements, one after another."""

from collections.abc import Mapping, Sequence

import sqlglot
from sqlglot import exp

from airflow_dq_provider.lineage.result import Lineage, Problem, Read, Statement, Write


def parse_script(
    sql: str,
    dialect: str | None,
    schema: Mapping[str, Sequence[str]] | None,
    variables: Mapping[str, object],
    database: str | None,
) -> Lineage:
    def name(table: exp.Table) -> str:
        return ".".join(filter(None, (table.catalog, table.db or database, table.name))).lower()

    try:
        trees = sqlglot.parse(sql, dialect=dialect)
    except sqlglot.errors.SqlglotError:
        return Lineage(problems=(Problem(0, 1, "syntax", "the script does not parse"),))
    statements = []
    for number, tree in enumerate(filter(None, trees), 1):
        target = tree.this.find(exp.Table) if isinstance(tree, exp.Insert | exp.Create) else None
        ctes = {cte.alias for cte in tree.find_all(exp.CTE)}
        reads = [name(table) for table in tree.find_all(exp.Table) if table is not target and table.name not in ctes]
        writes = [name(target)] if target else []
        edges = frozenset((read, write) for read in reads for write in writes)
        statements.append(
            Statement(number, 1, tuple(map(Read, reads)), tuple(Write(w, "append") for w in writes), edges)
        )
    return Lineage(tuple(statements))
