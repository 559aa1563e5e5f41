"""From features to the scores of tables and groups."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from heapq import nlargest
from statistics import fmean

from airflow_dq_provider.health.facts import Facts
from airflow_dq_provider.health.features import MEASURES
from airflow_dq_provider.model.health import (
    COMPANY,
    DIMENSIONS,
    GROUPINGS,
    UNASSIGNED,
    Feature,
    Fix,
    GroupHealth,
    Scores,
    TableHealth,
    rounded,
    weight,
    weighted_mean,
)
from airflow_dq_provider.rules.health_settings import Weights
from airflow_dq_provider.store.columns import NAME_LENGTH


def score_table(facts: Facts, day: str) -> TableHealth:
    features = {name: measure(facts) for name, measure in MEASURES.items()}
    for exemption in facts.settings.exemptions:
        if exemption.covers(facts.table.database, facts.table.name):
            features |= dict.fromkeys(exemption.features, Feature(None, f"exempt: {exemption.reason}"))
    scores, features = score_features(features, facts.settings.weights)
    names = {grouping: getattr(facts.asset, grouping) for grouping in GROUPINGS} | {"owner": ", ".join(facts.owners)}
    return TableHealth(
        table=facts.table,
        day=day,
        bytes=facts.entry.bytes,
        groups={grouping: (name or "").strip()[:NAME_LENGTH] or UNASSIGNED for grouping, name in names.items()},
        features=features,
        dag_ids=tuple(sorted(facts.dag_ids)),
        **vars(scores),
    )


def score_features(features: Mapping[str, Feature], weights: Weights) -> tuple[Scores, dict[str, Feature]]:
    """Return the scores, and the features with the points that each would win."""
    measured = {
        dimension: {name: value for name in names if (value := features[name].value) is not None}
        for dimension, names in DIMENSIONS.items()
    }
    shares = {dimension: getattr(weights, dimension) for dimension, values in measured.items() if values}
    dimensions = {dimension: 100 * fmean(values.values()) if values else None for dimension, values in measured.items()}
    priced, total = dict(features), sum(shares.values()) or 1
    for dimension, share in shares.items():
        for name, value in measured[dimension].items():
            if value < 1:
                points = 100 * (1 - value) / len(measured[dimension]) * share / total
                priced[name] = Feature(value, features[name].evidence, features[name].fix, round(points, 2))
    score = weighted_mean((dimensions[dimension], share) for dimension, share in shares.items())
    return Scores(score=rounded(score), dimensions={name: rounded(value) for name, value in dimensions.items()}), priced


def roll_up(tables: Iterable[TableHealth]) -> list[GroupHealth]:
    """Return the company's score, and that of every group of every grouping."""
    members = defaultdict(list)
    for table in tables:
        for group in ((COMPANY, COMPANY), *table.groups.items()):
            members[group].append(table)
    return [_group_health(by, name, its_tables) for (by, name), its_tables in sorted(members.items())]


def best_fixes(tables: Sequence[TableHealth], limit: int) -> list[Fix]:
    """The fixes that would raise these tables' mean the most."""
    total = sum(weight(health.bytes) for health in tables if health.score is not None)
    fixes = (
        health.fix(name, total) for health in tables for name, feature in health.features.items() if feature.points
    )
    return nlargest(limit, fixes, key=lambda fix: fix.company_points)


def _group_health(by: str, name: str, tables: Sequence[TableHealth]) -> GroupHealth:
    weights = [weight(table.bytes) for table in tables]

    def mean(values: Iterable[float | None]) -> float | None:
        return rounded(weighted_mean(zip(values, weights, strict=True)))

    return GroupHealth(
        by=by,
        name=name,
        tables=len(tables),
        bytes=sum(table.bytes or 0 for table in tables),
        score=mean(table.score for table in tables),
        dimensions={dimension: mean(table.dimensions[dimension] for table in tables) for dimension in DIMENSIONS},
    )
