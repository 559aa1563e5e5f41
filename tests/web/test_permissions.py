"""What a visitor sees and may change, given the DAGs that they may read and edit."""

import pytest

from airflow_dq_provider.model.health import Feature
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.report import Gate
from airflow_dq_provider.store.deadlines import mark_late
from airflow_dq_provider.store.gate_states import load_state
from tests.web.site import ORDERS, day, result, table

PARTITION = "dt=20260101"
SECRET_GATE = Gate("secret_dag", "secret_task")
SECRET_FEATURES = {"runs_cleanly": Feature(0, "secret_dag failed", "Mend secret_dag", 3)}


def stored(site):
    with site.store.read() as connection:
        return load_state(connection, ORDERS, Partition.parse(PARTITION))


def all_text(site, report):
    """Every page, its JSON and the exports."""
    pages = [*site.every_page(report), ("/health.csv", {}), ("/fixes.csv", {})]
    return "".join(site.client.get(root + path, params=query).text for path, query in pages for root in ("", "/api"))


@pytest.mark.parametrize("is_released", [False, True])
def test_nothing_of_an_unreadable_dag_is_shown(site, is_released):
    own = site.report(1)
    hidden = site.report(1, result("red", rule="secret rule", message="secret value"), gate=SECRET_GATE)
    site.flow([ORDERS], table("payroll"), dag_id="secret_dag")
    site.report(1, result("red", message="secret value"), of=table("payroll"), gate=SECRET_GATE)
    site.score({ORDERS: 50}, features=SECRET_FEATURES, dag_ids=["orders", "secret_dag"])
    with site.store.write() as connection:
        mark_late(connection, table("payroll"), Partition.parse("dt=secret"), due=day(2))
    if is_released:
        site.change("release", PARTITION, reason="secret reason").raise_for_status()
    assert "secret" in all_text(site, own)

    site.sign_in(reads={"orders"})
    assert "secret" not in all_text(site, own)
    site.html(f"/results/{hidden.id}", 404)
    assert site.json("/task", **vars(SECRET_GATE), run_id="run 1")["reports"] == []
    assert site.json("/results", dag_id="secret_dag")["reports"] == []
    assert site.json(f"/tables/{table('payroll').id}/partition", partition=PARTITION)["standing"] is None


def test_the_unreadable_gate_that_ended_a_release_is_not_named(site):
    own = site.report(1, result("red"))
    site.change("release", PARTITION, reason="a holiday").raise_for_status()
    site.report(1, result("red", rule="secret rule"), gate=SECRET_GATE)
    assert "secret rule" in site.json(f"/results/{own.id}")["standing"]["releases"][0]["end_reason"]
    site.sign_in(reads={"orders"})
    assert "a holiday" in all_text(site, own)
    assert "secret" not in all_text(site, own)


def test_a_partition_that_an_unreadable_gate_holds_does_not_look_clear(site):
    own = site.report(1)
    site.report(1, result("red"), gate=SECRET_GATE)
    site.sign_in(reads={"orders"}, edits={"orders"})
    standing = site.json(f"/results/{own.id}")["standing"]
    assert (standing["state"], standing["hidden_holding"], standing["may_release"]) == ("blocked", 1, False)
    assert site.json(f"/tables/{ORDERS.id}")["status"] == "blocked"
    assert site.change("release", PARTITION, reason="mine is fine").status_code == 403
    assert not stored(site).is_clear()


def test_a_table_that_only_unreadable_dags_check_is_not_called_unchecked(site):
    site.report(1, result("red"), gate=SECRET_GATE)
    site.sign_in(reads={"orders"})
    assert site.json(f"/tables/{ORDERS.id}")["status"] == "hidden"


@pytest.mark.parametrize("trouble", ["weak red", "old block", "late"])
def test_ones_own_pass_does_not_make_a_table_green_that_others_find_fault_with(site, trouble):
    site.report(1, gate=SECRET_GATE)
    site.report(5)
    site.sign_in(reads={"orders"})
    assert site.json(f"/tables/{ORDERS.id}")["status"] == "pass"
    if trouble == "late":
        with site.store.write() as connection:
            mark_late(connection, ORDERS, Partition.parse("dt=20260106"), due=day(6))
    else:
        site.report(2 if trouble == "old block" else 5, result("red", blocks=trouble == "old block"), gate=SECRET_GATE)
    assert site.json(f"/tables/{ORDERS.id}")["status"] == "hidden"
    assert "blocked or pending in the DAGs that you may read" in site.html("/")


def test_evidence_is_withheld_by_the_dags_that_it_came_from(site):
    """A task that has never succeeded is in no flow and has no report, but its failures are evidence."""
    own = site.report(1)
    site.sign_in(reads={"orders"})
    for dag_id, is_shown in {"orders": True, "secret_dag": False}.items():
        site.score({ORDERS: 50}, features=SECRET_FEATURES, dag_ids=[dag_id])
        assert ("secret" in all_text(site, own)) == is_shown


def test_a_release_is_recorded_and_can_be_revoked(site):
    report = site.report(1, result("red"))
    path = f"/results/{report.id}"
    seen = site.json(path)["standing"]["seen"]
    assert site.change("release", PARTITION, reason="a holiday", seen=seen).json()["state"] == "released"
    assert (stored(site).release.released_by, stored(site).release.reason) == ("on-call", "a holiday")
    assert "Released by on-call" in site.html(path)

    site.sign_in(edits=set())
    assert site.change("revoke", PARTITION).status_code == 403
    site.sign_in()
    assert site.change("revoke", PARTITION).json()["state"] == "blocked"
    assert "Earlier releases" in site.html(path)


@pytest.mark.parametrize("reason", ["", "  \n", "x" * 2001, "\0"])
def test_a_release_needs_a_reason(site, reason):
    site.report(1, result("red"))
    assert site.change("release", PARTITION, reason=reason).status_code == 400
    assert not stored(site).is_clear()


def test_a_failure_that_came_after_the_page_is_not_released_unseen(site):
    first = site.report(1, result("red"))
    seen = site.json(f"/results/{first.id}")["standing"]["seen"]
    site.report(1, result("red", rule="duplicates"))
    assert site.change("release", PARTITION, reason="few rows are fine", seen=seen).status_code == 409
    assert not stored(site).is_clear()


def test_releasing_where_no_gate_has_reported_takes_the_right_to_edit_every_dag(site):
    site.report(2)
    site.sign_in(edits={"orders"})
    assert site.change("release", PARTITION, reason="no data today").status_code == 403
    site.sign_in()
    assert site.change("release", PARTITION, reason="no data today").json()["state"] == "released"
