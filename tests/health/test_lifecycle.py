"""The five storage cases, and wide scans, on partitioned PostgreSQL tables with an imported query log."""

import pytest

from airflow_dq_provider.health.usage import recommended_days


def partitioned(site, name, ages=(1,)):
    children = (f"CREATE TABLE $.{name}_{age} PARTITION OF $.{name} FOR VALUES IN ('{site.day(age)}')" for age in ages)
    site.sql("; ".join([f"CREATE TABLE $.{name} (id int, dt text) PARTITION BY LIST (dt)", *children]))


def reading(site, name, days):
    return 0, f"SELECT id FROM $.{name} WHERE dt BETWEEN '{site.day(days)}' AND '{site.day(1)}'"


def test_the_five_cases(postgres):
    kept = {
        "unread": 30,
        "too_long": 365,
        "right": 7,
        "backfilled": 66,
        "opaque": 365,
        "young_right": 7,
        "young_long": 365,
    }
    for name in ("permanent", "no_lifecycle", *(name for name in kept if "young" not in name)):
        partitioned(postgres, name)
    postgres.sql("CREATE TABLE $.flat_read (id int); CREATE TABLE $.flat_unread (id int)")
    postgres.collect(days_ago=100)
    postgres.collect(days_ago=2)
    for name in ("young", "young_right", "young_long"):
        partitioned(postgres, name)
    postgres.monitor("permanent", asset={"permanent": "source"})
    for name, days in kept.items():
        postgres.monitor(name, asset={"lifecycle_days": days})
    postgres.import_log(
        (95, "SELECT id FROM $.unread"),
        (92, "SELECT id FROM $.flat_read"),
        *(reading(postgres, name, 4) for name in ("right", "too_long", "no_lifecycle", "young_right", "young_long")),
        reading(postgres, "too_long", 30),
        (0, f"SELECT id FROM $.backfilled WHERE dt = '{postgres.day(20)}'"),
        (0, "SELECT id FROM $.opaque WHERE dt = to_char(current_date, 'yyyymmdd')"),
    )
    assert postgres.score().values("lifecycle") == {
        **{"permanent": 1, "flat_read": 1},
        **{"young": 0.8, "young_long": 0.8},
        **{"no_lifecycle": 0},
        **{"unread": 0, "flat_unread": 0},
        **{"too_long": 33 / 365, "backfilled": 33 / 66, "right": 1, "young_right": 1, "opaque": None},
    }
    assert "lifecycle_days: 33" in postgres.tables["too_long"].features["lifecycle"].fix


def test_nothing_is_recommended_before_93_days_of_observation(postgres):
    partitioned(postgres, "t")
    postgres.monitor("t", asset={"lifecycle_days": 365})
    postgres.import_log((92, "SELECT 1 FROM $.t WHERE dt = 'x'"), reading(postgres, "t", 4))
    assert postgres.score().values("lifecycle") == {"t": None}
    assert postgres.evidence("t", "lifecycle") == "reads have been watched for 92 of 93 days"


@pytest.mark.parametrize(
    ("span", "days"), {1: 7, 4: 7, 5: 15, 12: 15, 13: 33, 30: 33, 90: 93, 91: 183, 181: 368, 365: 368, 366: 369}.items()
)
def test_recommended_days(span, days):
    assert recommended_days(span) == days


def test_a_brute_scan_is_both_wide_and_big(postgres):
    names = ("wide", "unfiltered", "narrow", "light", "opaque", "unseen")
    for name in names:
        partitioned(postgres, name, ages=(1, 50, 120, 200))
        age = 200 if name == "light" else 50
        postgres.sql(f"INSERT INTO $.{name} SELECT n, '{postgres.day(age)}' FROM generate_series(1, 30000) n")
    postgres.import_log(
        *(reading(postgres, name, days) for name, days in {"wide": 120, "narrow": 90, "light": 120}.items()),
        (0, "SELECT id FROM $.unfiltered"),
        (0, "SELECT id FROM $.opaque WHERE dt > to_char(current_date, 'yyyymmdd')"),
    )
    assert postgres.score().values("no_brute_scan") == dict.fromkeys(names, 1) | {"unseen": None}
    postgres.settings(limits={"brute_scan_gb": 0.001})
    expected = {"wide": 0, "unfiltered": 0, "narrow": 1, "light": 1, "opaque": None, "unseen": None}
    assert postgres.score().values("no_brute_scan") == expected
