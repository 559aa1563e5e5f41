"""The arithmetic, and what docs/health.md says of it."""

import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from airflow_dq_provider.health.scores import roll_up, score_features
from airflow_dq_provider.health_api import load_health_rules
from airflow_dq_provider.model.health import DIMENSIONS, FEATURES, Feature, TableHealth, grade
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.rules.health_settings import HealthSettings, Weights

PAGE = (Path(__file__).parents[2] / "docs" / "health.md").read_text()
NIGHTLY, DECLARED, SETTINGS = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)


def test_the_worked_example(postgres):
    postgres.sql(
        "CREATE TABLE $.ods_orders (id int, phone text, amount int, dt text)",
        "CREATE TABLE $.dwd_orders_di (LIKE $.ods_orders); COMMENT ON TABLE $.dwd_orders_di IS 'Orders'",
        "COMMENT ON COLUMN $.dwd_orders_di.id IS 'Key'; COMMENT ON COLUMN $.dwd_orders_di.dt IS 'Day'",
        f"INSERT INTO $.dwd_orders_di VALUES (1, NULL, 5, '{postgres.day(1)}')",
    )
    declared = {key: yaml.safe_load(DECLARED)[key] for key in ("partition", "asset")}
    rules = [{"check": "row_count"}, *({"check": "null_count", "column": name} for name in ("id", "phone"))]
    postgres.monitor("dwd_orders_di", rules=rules, **declared)
    postgres.task("copy", "INSERT INTO $.dwd_orders_di SELECT * FROM $.ods_orders", owner="growth", rows=1)
    postgres.check("dwd_orders_di")
    health = postgres.score().tables["dwd_orders_di"]

    for dimension, names in DIMENSIONS.items():
        values = [value for name in names if (value := health.features[name].value) is not None]
        mean = f"{sum(values):g} ÷ {len(values)} = {health.dimensions[dimension]:g}" if values else "not measured"
        [row] = [line for line in PAGE.splitlines() if line.startswith(f"| {dimension} |")]
        assert f"| {mean} |" in row
        assert all(health.features[name].value == float(value) for name, value in re.findall(r"`(\w+)` ([\d.]+)", row))
    assert f"÷ 70 = {health.score}\n" in PAGE
    assert f"= {health.features['owner_consistent'].points} points" in PAGE


def test_the_page_names_every_feature_and_the_true_defaults(tmp_path):
    assert len(FEATURES) == 29
    assert all(f"`{name}`" in PAGE for name in FEATURES)
    (tmp_path / "dq.yaml").write_text(SETTINGS)
    shown = load_health_rules([tmp_path])[1]
    assert (
        shown.model_copy(update={"people_who_left": (), "exemptions": ()}).model_dump() == HealthSettings().model_dump()
    )
    (tmp_path / "dq.yaml").write_text(NIGHTLY)
    assert load_health_rules([tmp_path])[1].databases[0].names == ("ods", "dwd", "ads")


@given(st.fixed_dictionaries(dict.fromkeys(FEATURES, st.none() | st.floats(0, 1))), st.sampled_from(FEATURES))
def test_a_features_points_are_what_mending_it_wins(values, mended):
    def score(values):
        return score_features({name: Feature(value, "") for name, value in values.items()}, Weights())

    scores, features = score(values)
    if all(value is None for value in values.values()):
        assert scores.score is None
    elif values[mended] is None:
        assert features[mended].points == 0
    else:
        assert 0 <= scores.score <= 100
        assert score(values | {mended: 1})[0].score - scores.score == pytest.approx(features[mended].points, abs=0.02)


def test_a_group_weighs_tables_by_the_cube_root_of_their_size():
    def table(score, size, team):
        dimensions = dict.fromkeys(DIMENSIONS) | {"quality": score}
        place = {"table": Table("w", "d", "t"), "day": "2026-01-02", "groups": {"team": team}}
        return TableHealth(score=score, dimensions=dimensions, bytes=size, features={}, **place)

    groups = roll_up([table(100, 0, "a"), table(45, 999, "a"), table(None, 10**9, "a"), table(20, None, "b")])
    assert [(group.name, group.score) for group in groups] == [("company", 47.5), ("a", 50), ("b", 20)]
    assert groups[1].dimensions["quality"] == 50


def test_grades():
    scores = [100, 90, 89.99, 75, 60, 30, 29.99, None]
    assert list(map(grade, scores)) == ["excellent", "excellent", "good", "good", "fair", "poor", "critical", None]
