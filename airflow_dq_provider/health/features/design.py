"""The compute features that come from a table's columns and from the SQL that fills it."""

from airflow_dq_provider.health.entry import EntryColumn
from airflow_dq_provider.health.facts import Facts
from airflow_dq_provider.health.features.verdicts import NEEDS_LINEAGE, PARTLY_UNDERSTOOD, full, some, unmeasured, zero
from airflow_dq_provider.model.health import Feature
from airflow_dq_provider.model.lineage import Evidence, TableColumn
from airflow_dq_provider.model.values import counted

FEWEST_COMPARED_COLUMNS = 3
_NO_SQL = unmeasured("no query that fills it is known", NEEDS_LINEAGE)
_NEEDS_CATALOG = "List the databases that it reads under health.databases."


def not_duplicated(facts: Facts) -> Feature:
    if facts.entry.is_view:
        return unmeasured("a view stores no copy")
    if facts.compared_with is None:
        return unmeasured(f"it has fewer than {FEWEST_COMPARED_COLUMNS} columns to compare")
    if twin := facts.twin:
        evidence = f"{twin.shared / twin.total:.0%} similar to {twin.other}: {twin.shared} of {twin.total} columns"
        return zero(evidence, f"Merge it with {twin.other}, or replace one of them with a view.")
    if not facts.compared_with:
        return unmeasured("no other table of its layer is scored", "List its database under health.databases.")
    return full(f"unlike the {counted(facts.compared_with, 'other table')} of its layer")


def not_trivial(facts: Facts) -> Feature:
    if not (queries := _queries(facts)):
        return _NO_SQL
    if not (facts.sql_is_understood or any(query.joins or query.grouped for query in queries)):
        return PARTLY_UNDERSTOOD
    if not all(query.plain_copy for query in queries):
        return full("its SQL joins, groups or computes")
    if any(source.warehouse != facts.table.warehouse for source in facts.sources):
        return unmeasured("it is loaded from another warehouse")
    filters = {column for query in queries for column in query.filters}
    for table, name in sorted(filters):
        if table in facts.shapes and name not in facts.shapes[table].partition_columns:
            return full(f"its SQL filters on {table}.{name}")
    if unknown := sorted({str(table) for table, _ in filters if table not in facts.shapes}):
        return unmeasured(f"the partition columns of {some(unknown)} are not known", _NEEDS_CATALOG)
    sources = some(sorted({str(table) for query in queries for table, _ in query.selected})) or "its source"
    return zero(f"its SQL only copies columns of {sources}", f"Read {sources} directly, or through a view.")


def join_types_match(facts: Facts) -> Feature:
    if not (queries := _queries(facts)):
        return _NO_SQL
    if not any(query.joins or query.join_keys for query in queries):
        return unmeasured("its SQL has no join")
    pairs, unknown = sorted({pair for query in queries for pair in query.join_keys}), []
    for keys in pairs:
        left, right = (_column(facts, key) for key in keys)
        names = [f"{table}.{name}" for table, name in keys]
        if not (left and right):
            unknown.append(names[bool(left)])
        elif left.family != right.family:
            evidence = f"joins {names[0]} ({left.type}) to {names[1]} ({right.type})"
            return zero(evidence, f"Give {names[0]} and {names[1]} one type, or cast one in the join.")
    if unknown:
        return unmeasured(f"the type of {some(unknown)} is not known", _NEEDS_CATALOG)
    if not facts.sql_is_understood:
        return PARTLY_UNDERSTOOD
    return full(f"its joins compare {counted(len(pairs), 'pair')} of columns as they are, none across types")


def columns_pruned(facts: Facts) -> Feature:
    selected = {column for query in facts.statements for column in query.selected}
    if not selected:
        return _NO_SQL
    if not facts.sql_is_understood:
        return PARTLY_UNDERSTOOD
    unused = selected.difference(*(query.used for query in facts.statements))
    evidence = f"{len(selected) - len(unused)} of the {len(selected)} columns that its SQL selects are used"
    if (len(selected) - len(unused)) / len(selected) >= facts.settings.limits.columns_used:
        return full(evidence)
    return zero(evidence, f"Stop selecting {some(sorted(f'{table}.{name}' for table, name in unused))}.")


def _queries(facts: Facts) -> list[Evidence]:
    """Leaves out statements that select nothing, such as the DELETE before a load."""
    return [query for query in facts.statements if query.selected or query.plain_copy or query.joins or query.grouped]


def _column(facts: Facts, key: TableColumn) -> EntryColumn | None:
    shape = facts.shapes.get(key[0])
    return shape.columns.get(key[1]) if shape else None
