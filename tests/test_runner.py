"""What checks outside a gate leave for later baselines."""

from datetime import datetime

import pytest

from airflow_dq_provider import run_checks
from tests.gates import warehouse

__all__ = ["warehouse"]


PLACE = {"conn_id": "warehouse", "table": "orders", "partition": "dt=$[yyyymmdd]"}
FILE = "{{conn_id: warehouse, table: orders, partition: 'dt=$[yyyymmdd]', rules: [{{check: row_count, red: {}}}]}}\n"
SECOND = datetime(2026, 1, 2)


@pytest.fixture(autouse=True)
def third_day(warehouse):
    warehouse("INSERT INTO orders VALUES ('20260103', 1, 'cn', 5)")


def baseline_of_the_third():
    rule = {"check": "row_count", "where": "id > 0", "baseline": "1d", "red": "change > 50%"}
    return run_checks(PLACE | {"rules": [rule]}, at=datetime(2026, 1, 3), trial=True).results[0].baseline_cycle


@pytest.mark.parametrize(
    ("keys", "rule"),
    [({"where": "id = 1"}, {}), ({}, {"where": "id = 1"}), ({}, {"red": "value > 9"}), ({}, {"strength": "weak"})],
)
def test_a_rule_of_the_same_name_in_another_monitor_lifts_no_block(warehouse, keys, rule):
    few = {"check": "row_count", "name": "few", "red": "value > 2"}
    assert run_checks(PLACE | {"rules": [few]}, at=SECOND).blocked
    assert not run_checks(PLACE | keys | {"rules": [few | rule]}, at=SECOND).blocked
    assert baseline_of_the_third() == "dt=20260101"
    warehouse("DELETE FROM orders WHERE id = 3")
    run_checks(PLACE | {"rules": [few]}, at=SECOND)
    assert baseline_of_the_third() == "dt=20260102"


def test_a_monitor_in_a_file_lifts_its_own_block_after_an_edit_and_its_neighbour_does_not(tmp_path):
    file = tmp_path / "orders.yaml"
    for limit, baseline in [(2, "dt=20260101"), (3, "dt=20260102")]:
        file.write_text("# A remark\n" * limit + FILE.format(f"value > {limit}") + "---\n" + FILE.format("value > 9"))
        run_checks(file, at=SECOND)
        assert baseline_of_the_third() == baseline
