from decimal import Decimal

from tests.servers.hive import HiveError


def test_statements_reach_hive_itself_and_not_spark(hive_compiler):
    *_, version, totals, refused, _ = hive_compiler(
        [
            "DROP TABLE IF EXISTS server_probe",
            "CREATE TABLE server_probe (city STRING, fare DECIMAL(10, 2)) PARTITIONED BY (dt STRING)",
            "INSERT INTO server_probe PARTITION (dt='1') VALUES ('杭州', 1.25), ('杭州', 2.5), (NULL, NULL)",
            "SELECT version()",
            "SELECT city, sum(fare) FROM server_probe GROUP BY city ORDER BY city",
            "SELECT count_if(fare > 1) FROM server_probe",
            "DROP TABLE server_probe",
        ]
    )

    assert version[0][0].startswith("2.3.9")
    assert totals == [(None, None), ("杭州", Decimal("3.75"))]
    assert isinstance(refused, HiveError)
    assert "Invalid function count_if" in str(refused)
