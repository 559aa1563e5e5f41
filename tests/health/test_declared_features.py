"""The specification and security features."""

import pytest


def test_owners_department_and_security_follow_declarations(sqlite):
    sqlite.sql(*(f"CREATE TABLE {name} (id INT, phone TEXT)" for name in ("told", "bare", "robot", "mistaken")))
    asset = {
        "owner": "data-eng",
        "business_owner": "sales-ops",
        "department": "data",
        "catalog": "trade",
        "level": "A2",
    }
    sqlite.monitor("told", asset=asset | {"column_security": {"PHONE": "L3"}})
    sqlite.monitor("robot", asset={"owner": "Airflow", "business_owner": " "})
    sqlite.monitor("mistaken", asset={"column_security": {"email": "L3"}})
    sqlite.score()
    for feature in ("technical_owner", "business_owner", "department", "classified", "graded", "columns_graded"):
        assert sqlite.values(feature) == {"told": 1, "bare": 0, "robot": 0, "mistaken": 0}, feature
    assert sqlite.evidence("robot", "technical_owner") == "owned by the service account Airflow"


def test_names_and_layers(sqlite):
    names = ("ods_in", "dwd_up", "dwd_down", "dwd_alone", "ads_top", "dws_Camel", "plain")
    sqlite.sql(*(f"CREATE TABLE {name} (id INT)" for name in names))
    sqlite.task("up", "INSERT INTO dwd_up SELECT id FROM ods_in")
    sqlite.task("down", "INSERT INTO dwd_down SELECT id FROM ads_top")
    sqlite.score()
    assert sqlite.values("naming", "dwd_up", "dws_camel", "plain") == {"dwd_up": 1, "dws_camel": 0, "plain": 0}
    layering = {"dwd_up": 1, "dwd_down": 0, "dwd_alone": None, "ads_top": 1, "plain": 0}
    assert sqlite.values("layering", *layering) == layering
    assert sqlite.evidence("dwd_down", "layering") == "in dim/dwd, but reads main.ads_top"

    sqlite.settings(layers=[{"names": "main", "pattern": "[a-z]+"}])
    assert sqlite.score().values("naming", "plain", "ods_in") == {"plain": 1, "ods_in": 0}


def test_a_monitor_gives_partition_information(sqlite):
    sqlite.sql("CREATE TABLE daily (dt TEXT)", "CREATE TABLE whole (dt TEXT)", "CREATE VIEW shown AS SELECT 1 AS id")
    sqlite.monitor("daily", partition="dt=$[yyyymmdd]")
    sqlite.monitor("shown")
    assert sqlite.score().values("partitioned") == {"daily": 1, "whole": 0, "shown": None}


@pytest.mark.parametrize("feature", ["table_comment", "column_comments"])
def test_comments_are_not_measured_where_the_engine_has_none(sqlite, feature):
    sqlite.sql("CREATE TABLE t (id INT)")
    assert sqlite.score().values(feature) == {"t": None}


def test_an_exemption_leaves_out_a_feature_or_a_table(sqlite):
    sqlite.sql("CREATE TABLE legacy (id INT)", "CREATE TABLE tmp_1 (id INT)", "CREATE TABLE dq_rows_1 (id INT)")
    exempt = {"table": "main.LEG*", "features": ["naming"], "reason": "a vendor's name"}
    sqlite.settings(exemptions=[exempt, {"table": "tmp_*", "reason": "scratch"}])
    assert sqlite.score().values("naming") == {"legacy": None}
    assert sqlite.evidence("legacy", "naming") == "exempt: a vendor's name"
