"""The parts of the peer benchmark that need no server and no peer."""

import pytest

from benchmarks.peers import data
from benchmarks.peers.contestants import floor, product
from benchmarks.peers.race import disagreements
from benchmarks.peers.rules import RULES, Job
from benchmarks.peers.workloads import PEERS, WORKLOADS, summary


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("peers")
    return Job(f"duckdb:///{data.duckdb_file(folder, 10_000)}", "main", folder)


@pytest.fixture(scope="module")
def expected(job):
    return floor.prepare(job)()


def test_the_planted_defects_fail_twelve_rules(expected):
    assert len(expected) == len(RULES) == 26
    assert sum(not passed for passed, _ in expected.values()) == 12


def test_the_product_agrees_with_hand_written_sql(job, expected):
    found = product.prepare(job)()
    assert all(value is not None for _, value in found.values())
    assert list(disagreements(expected, found)) == []


@pytest.mark.parametrize("answer", [None, (True, None), (False, 3)])
def test_a_missing_rule_another_verdict_and_another_count_are_disagreements(expected, answer):
    assert expected["nulls_contact"] == (False, 9)
    [message] = disagreements(expected, expected | {"nulls_contact": answer})
    assert message.startswith("nulls_contact is")


def test_the_target_is_set_against_the_fastest_peer():
    seconds = {"product": [1, 2, 9], "floor": [1]} | {name: [8] for name in PEERS} | {"dbt": [4]}
    assert list(summary(WORKLOADS["postgres"], seconds))[-1] == "  => 2.00x as fast as dbt; target 2.20x: MISSED"
