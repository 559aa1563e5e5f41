"""Two tables of one warehouse: a single query, and no row leaves it."""

from airflow_dq_provider.checks.diff.sides import Differences, Side, numbered
from airflow_dq_provider.checks.grouped_rows import MOST_GROUPS, by_group
from airflow_dq_provider.checks.metrics import ByGroup, Computed
from airflow_dq_provider.warehouses.sql import nodes


def differences_within(own: Side, other: Side) -> Computed:
    groups = list(numbered("dq_group", own.group_names))
    sums = ["SUM(dq_missing)", "SUM(dq_extra)", "SUM(dq_changed)"]
    sql = f"SELECT {', '.join([*groups, *sums])} FROM ({_by_key(own, other, with_keys=False)}) dq_differences"
    sql += f" GROUP BY {', '.join(groups)}" if groups else ""

    def run() -> ByGroup:
        rows = own.scope.warehouse.query(sql, flags=own.scope.flags, max_rows=MOST_GROUPS + 1)
        found = by_group(rows, len(sums))
        return {group: Differences(*(int(count or 0) for count in counts)) for group, counts in found.items()}

    return Computed((own.scope.warehouse, own.scope.flags), run, (sql,))


def differing_keys(own: Side, other: Side) -> str:
    """A query for each key that differs, with its numbers of missing, extra and changed rows."""
    names = [own.scope.sql.render(nodes.column(key.column.name)) for key in own.keys]
    keys = ", ".join(f"dq_text{position} AS {name}" for position, name in enumerate(names))
    return (
        f"SELECT {keys}, dq_missing, dq_extra, dq_changed FROM ({_by_key(own, other, with_keys=True)}) dq_differences "
        "WHERE dq_missing + dq_extra + dq_changed > 0"
    )


def _by_key(own: Side, other: Side, *, with_keys: bool) -> str:
    def texts(side: Side) -> dict[str, str]:
        return numbered("dq_text", side.key_texts if with_keys else [])

    def labels(side: Side) -> dict[str, str]:
        return numbered("dq_group", side.group_names) | texts(side)

    def measures(side: Side) -> dict[str, str]:
        return {"dq_strict": side.strict_hash} | numbered("dq_number", side.numbers) if side.numbers else {}

    both = " UNION ALL ".join(
        side.select({"dq_key": side.key_hash, "dq_row": side.row_hash, "dq_side": sign} | labels(side) | measures(side))
        for side, sign in ((own, "1"), (other, "-1"))
    )
    # Not every type of group has a MIN.
    groups = "".join(f", {name}" for name in numbered("dq_group", own.group_names))
    carried = "".join(f", MIN({name}) AS {name}" for name in (*texts(own), *measures(own)))
    left_over = (
        f"SELECT dq_key, SUM(dq_side) AS dq_net{groups}{carried} FROM ({both}) dq_both "
        f"GROUP BY dq_key, dq_row{groups} HAVING SUM(dq_side) <> 0"
    )
    here, there = (f"SUM(CASE WHEN {net} > 0 THEN {net} ELSE 0 END)" for net in ("dq_net", "-dq_net"))
    changed = paired = f"CASE WHEN {here} < {there} THEN {here} ELSE {there} END"
    if own.numbers:
        tolerance = own.scope.sql.render(own.scope.sql.number(own.tolerance))
        near = (f"(MAX({n}) IS NULL OR MAX({n}) - MIN({n}) <= {tolerance})" for n in numbered("dq_number", own.numbers))
        changed = f"CASE WHEN MIN(dq_strict) = MAX(dq_strict) AND {' AND '.join(near)} THEN 0 ELSE {paired} END"
    labelled = "".join(f"MIN({name}) AS {name}, " for name in texts(own))
    return (
        f"SELECT {labelled}{there} - {paired} AS dq_missing, {here} - {paired} AS dq_extra, {changed} AS dq_changed"
        f"{groups} FROM ({left_over}) dq_left GROUP BY dq_key{groups}"
    )
