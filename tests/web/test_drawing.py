"""The geometry of charts and labels."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_dq_provider.web.drawing.charts import rule_chart
from airflow_dq_provider.web.drawing.graph import shorten
from tests.web.site import day


def point(number, value, **fields):
    return {
        "at": day(number),
        "value": value,
        "rows": None,
        "baseline": None,
        "bounds": None,
        "conditions": {},
    } | fields


def heights(path):
    return [float(y) for y in re.findall(r",([^MLZ]+)", path)]


@pytest.mark.parametrize(
    ("condition", "fields", "reached_at"),
    [
        ("value > 40", {}, [40]),
        ("value between 10 and 70", {}, [10, 70]),
        ("value > 5%", {"rows": 1000}, [50]),
        ("drop > 30% or rise > 200%", {"baseline": 100}, [70, 300]),
        ("change > 10%", {"baseline": -200}, [-180, -220]),
        ("drop > 25", {"baseline": 100}, [75]),
        ("value > 2h", {}, [7200]),
        ("drop > 30%", {}, []),
    ],
)
def test_a_threshold_is_drawn_at_the_value_that_reaches_it(condition, fields, reached_at):
    values = reached_at or [1]
    chart = rule_chart([point(at, value, conditions={"red": condition}, **fields) for at, value in enumerate(values)])
    drawn = [heights(path)[0] for role, path in chart.lines if role == "red"]
    assert drawn == [y for _, y, _ in chart.marks][: len(reached_at)]


def test_the_band_encloses_a_usual_value_and_not_an_odd_one():
    dynamic = {"bounds": (90, 110), "conditions": {"expect": "dynamic"}}
    chart = rule_chart([point(1, 100, **dynamic), point(2, 20, **dynamic)])
    band = heights(dict(chart.lines)["band"])
    assert [min(band) < y < max(band) for _, y, _ in chart.marks] == [True, False]


def test_a_result_without_a_value_breaks_the_line_and_keeps_its_mark():
    chart = rule_chart([point(1, 5), point(2, None), point(3, "12345678901234567890.5")])
    assert (dict(chart.lines)["value"].count("M"), len(chart.marks)) == (2, 3)


@given(st.lists(st.none() | st.floats() | st.integers() | st.sampled_from(["2026-01-02", "1e999"]), min_size=1))
def test_any_values_stay_inside_a_chart_whose_labels_differ(values):
    chart = rule_chart([point(number, value) for number, value in enumerate(values)])
    assert all(0 <= x <= chart.width and 0 <= y <= chart.height for x, y, _ in chart.marks)
    assert 2 <= len({label for _, label in chart.y_ticks}) == len(chart.y_ticks) <= 7


def test_a_long_name_keeps_both_ends():
    assert shorten("dwd.orders_by_region_and_day_di", 15) == "dwd.ord…_day_di"
    assert shorten("订单明细按地区和日期汇总", 15) == "订单明…期汇总"
