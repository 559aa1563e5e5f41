"""Whether a table is owned, named, placed and described."""

import re

from airflow_dq_provider.health.facts import Facts
from airflow_dq_provider.health.features.verdicts import NEEDS_LINEAGE, declared, full, partly, some, unmeasured, zero
from airflow_dq_provider.health.layers import layer_of
from airflow_dq_provider.model.health import Feature

_NO_COMMENTS = unmeasured("this engine has no comments")


def technical_owner(facts: Facts) -> Feature:
    if owners := facts.owners:
        return full(f"owned by {', '.join(owners)}")
    account = facts.asset.owner or facts.entry.owner
    evidence = f"owned by the service account {account}" if account else "no owner is declared or in the catalog"
    return zero(evidence, "Set owner under asset, or make a person or a team its owner in the warehouse.")


def business_owner(facts: Facts) -> Feature:
    return declared("business_owner", facts.asset.business_owner)


def department(facts: Facts) -> Feature:
    return declared("department", facts.asset.department)


def partitioned(facts: Facts) -> Feature:
    if columns := facts.partition_columns:
        return full(
            f"partitioned by {', '.join(columns)}" + ("" if facts.entry.partition_columns else " in its monitor")
        )
    if facts.entry.is_view:
        return unmeasured("a view has no partitions")
    return zero("no partition column in the catalog or a monitor", "Partition it, or give its monitor a partition.")


def naming(facts: Facts) -> Feature:
    if (position := layer_of(facts.table, facts.settings.layers)) is None:
        return _in_no_layer(facts)
    layer = facts.settings.layers[position]
    if re.fullmatch(layer.pattern, facts.entry.name):
        return full(f"{facts.entry.name} fits the pattern of {'/'.join(layer.names)}")
    return zero(f"{facts.entry.name} does not fit {layer.pattern}", "Rename it to fit its layer's pattern.")


def layering(facts: Facts) -> Feature:
    layers = facts.settings.layers
    if (position := layer_of(facts.table, layers)) is None:
        return _in_no_layer(facts)
    layer = "/".join(layers[position].names)
    if higher := [str(source) for source in facts.sources if (layer_of(source, layers) or 0) > position]:
        return zero(f"in {layer}, but reads {some(higher)}", "Read from its own layer or a lower one, or move it up.")
    # An outlet says what a task writes, and nothing of what it reads.
    writes = (written for run in facts.runs if run.outcome == "success" for written in run.written)
    is_traced = facts.sources or any(it.table == facts.table and it.mode != "declared" for it in writes)
    if position == len(layers) - 1 or (is_traced and facts.sql_is_understood):
        return full(f"in {layer}, and reads from no higher layer")
    return unmeasured(f"in {layer}, but what it reads is not known", NEEDS_LINEAGE)


def table_comment(facts: Facts) -> Feature:
    if facts.entry.comment is None:
        return _NO_COMMENTS
    return full("has a comment") if facts.entry.comment.strip() else zero("no comment", "Add a comment to the table.")


def column_comments(facts: Facts) -> Feature:
    if facts.entry.comment is None:
        return _NO_COMMENTS
    if not (total := len(facts.entry.columns)):
        return unmeasured("it has no columns")
    bare = [column.name for column in facts.entry.columns if not column.is_commented]
    return partly(1 - len(bare) / total, f"{total - len(bare)} of {total} columns", f"Add comments to {some(bare)}.")


def _in_no_layer(facts: Facts) -> Feature:
    prefixes = ", ".join(name for layer in facts.settings.layers for name in layer.names)
    return zero("its name and database show no layer", f"Start its name, or name its database, with one of {prefixes}.")
