"""Gate states and releases, against a plain model of what each gate last found."""

from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_dq_provider.model.assignment import Assignment, Roster
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.report import Attempt, Gate, Report
from airflow_dq_provider.model.result import Result, Status, Strength
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.gate_states import held_partitions, load_releases, load_state
from airflow_dq_provider.store.gates import begin_gate, complete_gate, mark_rewritten
from airflow_dq_provider.store.releases import release_partition, revoke_release
from airflow_dq_provider.store.reports import save_report
from airflow_dq_provider.store.result_tables import reports
from tests.gates import FIRED, ORDERS

DAY = Partition.parse("dt=20260102")
NAMES = "abc"


class Dag:
    """A run of a DAG whose gates are side by side or, if `chained`, in a row. The last one publishes."""

    def __init__(self, connection, run=1, names=NAMES, chained=False, dag_id="pipeline", partition=DAY):
        self.connection, self.names, self.chained = connection, names, chained
        at = FIRED + timedelta(days=run)
        self.assignment = Assignment(
            table=ORDERS,
            partition=partition,
            cycle=partition.key or f"@{at}",
            scheduled_at=at,
            dag_id=dag_id,
            run_id=f"run {run}",
            run_after=at,
        )

    def gate(self, name):
        return Gate(self.assignment.dag_id, name)

    def after(self, name):
        return self.names.partition(name)[2] if self.chained else ""

    def begin(self, name):
        roster = Roster(
            gates=frozenset(map(self.gate, self.names)),
            downstream=frozenset(self.after(name)),
            targets=dict.fromkeys(self.names, "same"),
            upstream=frozenset({"load"}),
        )
        return begin_gate(self.connection, self.assignment, self.gate(name), roster)

    def complete(self, name, ticket, *red, may_pass_later=False):
        common = {"table": "orders", "partition": None, "check": "row_count", "strength": Strength.STRONG}
        passed = Result(rule="fine", status=Status.PASS, message="", **common)
        failed = replace(passed, status=Status.RED, blocks=True, may_pass_later=may_pass_later)
        report = Report(
            table=ORDERS,
            partition=self.assignment.partition,
            cycle=self.assignment.cycle,
            scheduled_at=self.assignment.scheduled_at,
            results=(passed, *(replace(failed, rule=rule) for rule in red)),
            attempt=Attempt(self.gate(name), self.assignment.run_id, 1),
        )
        save_report(self.connection, report)
        return complete_gate(self.connection, report, ticket, publishes=name == self.names[-1])

    def check(self, name, *red, **options):
        return self.complete(name, self.begin(name), *red, **options)

    def release(self):
        return release_partition(self.connection, ORDERS, self.assignment.partition, by="on-call", reason="known gap")

    @property
    def state(self):
        return load_state(self.connection, ORDERS, self.assignment.partition)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with closing(Store(f"sqlite:///{tmp_path_factory.mktemp('store') / 'store.db'}")) as store:
        yield store


@pytest.fixture
def connection(any_store):
    with any_store.write() as connection, connection.begin_nested() as savepoint:
        yield connection
        savepoint.rollback()


@pytest.mark.parametrize(("chained", "passed_before"), [(False, True), (True, False)])
def test_no_order_of_three_gates_opens_early_or_hides_a_failure(store, chained, passed_before):
    """Takes every step from every state that can be reached, so it covers sequences of any length."""
    seen = set()

    def explore(dag, found, tickets):
        stored = tuple((gate.verdict, gate.rules, gate.withheld, gate.run_id) for gate in dag.state.gates)
        if (key := (tuple(found.values()), frozenset(tickets), stored)) in seen:
            return
        seen.add(key)
        for name in NAMES:
            for step in ["begin"] + ["pass", "red"] * (name in tickets):
                with dag.connection.begin_nested() as savepoint:
                    explore(dag, *take(dag, name, step, dict(found), dict(tickets)))
                    savepoint.rollback()

    def take(dag, name, step, found, tickets):
        if step == "begin":
            withdrawn = {}
            for reset in name + dag.after(name):
                found[reset] = None
                if reset in tickets:
                    withdrawn[reset] = tickets.pop(reset)
            tickets[name] = dag.begin(name)
            assert all(dag.complete(late, ticket).overtaken_by for late, ticket in withdrawn.items())
        else:
            found[name] = step
            completion = dag.complete(name, tickets.pop(name), *["rule"] * (step == "red"))
            assert completion.state.is_clear() == (set(found.values()) == {"pass"})
        expected = "blocked" if "red" in found.values() else "pending" if None in found.values() else "clear"
        assert dag.state.standing() == expected
        return found, tickets

    with store.write() as connection, connection.begin_nested() as savepoint:
        for name in NAMES * passed_before:
            Dag(connection, run=0).check(name)
        explore(Dag(connection, chained=chained), dict.fromkeys(NAMES), {})
        savepoint.rollback()
    assert len(seen) >= (21 if chained else 64)


STEPS = st.one_of(
    st.tuples(st.just("check"), st.sampled_from(NAMES), st.frozensets(st.sampled_from(["x", "y"]))),
    st.tuples(
        st.sampled_from(["begin", "release", "revoke", "rewrite", "next run"]), st.sampled_from(NAMES), st.none()
    ),
)


@given(st.lists(STEPS, max_size=20))
def test_a_release_never_covers_new_data_or_a_rule_that_nobody_accepted(store, steps):
    with store.write() as connection, connection.begin_nested() as savepoint:
        run, dag = 0, Dag(connection, 0)
        # What each gate last found in this data (None if it has not looked), and what a person accepted of that.
        found, accepted = dict.fromkeys(NAMES), None
        for step, name, red in [("begin", "a", None), *steps]:
            if step in {"rewrite", "next run"}:
                run += step == "next run"
                dag, found, accepted = Dag(connection, run), dict.fromkeys(NAMES), None
                dag.begin(name) if step == "next run" else mark_rewritten(connection, dag.assignment, set(NAMES))
            elif step == "begin":
                dag.begin(name)
            elif step == "check":
                dag.check(name, *red)
                found[name] = red
            elif step == "release" and not dag.state.is_clear():
                assert dag.release().is_clear()
                accepted = {name: rules or frozenset() for name, rules in found.items()}
            elif step == "revoke" and dag.state.release:
                revoke_release(connection, ORDERS, DAY, by="on-call")
                accepted = None
            if dag.state.is_clear() and accepted is None:
                assert set(found.values()) == {frozenset()}
            elif dag.state.is_clear():
                assert all((found[name] or frozenset()) <= accepted[name] for name in NAMES)
        savepoint.rollback()


def test_a_release_lets_the_gate_pass_again_until_another_rule_blocks(connection):
    dag = Dag(connection, names="ab", chained=True)
    dag.check("a", "x")
    assert [state.partition for state in held_partitions(connection)] == [DAY]
    assert [state.gate.task_id for state in dag.release().stopped] == ["a", "b"]
    assert held_partitions(connection) == []

    assert dag.check("a", "x").released
    assert dag.check("b").state.standing() == "released"
    assert dag.state.stopped == dag.release().stopped == []  # so resuming again cannot publish twice
    assert not dag.check("a", "x", "y").released
    assert dag.state.standing() == "blocked"
    assert [release.end_reason for release in load_releases(connection)] == [
        "'y' blocked in pipeline.a",
        "replaced by a later release",
    ]


def test_a_lost_connection_holds_the_partition_but_leaves_the_release_for_the_retry(connection):
    dag = Dag(connection, names="a")
    dag.check("a", "x")
    dag.release()
    assert dag.check("a", "x", "y", may_pass_later=True).state.standing() == "blocked"
    assert dag.check("a", "x").state.standing() == "released"


def test_a_revoked_release_blocks_again_and_stays_in_the_audit_trail(connection):
    dag = Dag(connection, names="a")
    dag.check("a", "x")
    dag.release()
    assert connection.scalars(reports.select().with_only_columns(reports.c.released)).all() == [True]

    assert revoke_release(connection, ORDERS, DAY, by="owner", reason="too soon").standing() == "blocked"
    assert connection.scalars(reports.select().with_only_columns(reports.c.released)).all() == [False]
    [release] = load_releases(connection)
    assert (release.released_by, release.ended_by, release.end_reason) == ("on-call", "owner", "revoked: too soon")
    with pytest.raises(UsageError, match="no release in force"):
        revoke_release(connection, ORDERS, DAY, by="owner")


def test_a_clear_partition_cannot_be_released(connection):
    dag = Dag(connection, names="a")
    dag.check("a")
    with pytest.raises(UsageError, match="nothing to release"):
        dag.release()


def test_a_renamed_gate_is_replaced_and_its_successor_awaited(connection):
    Dag(connection, names="ab").check("a", "x")
    renamed = Dag(connection, names="zb")
    assert renamed.check("b").state.explain() == "main.orders dt=20260102 is pending: pipeline.z has not reported"
    assert renamed.check("z").state.is_clear()


def test_a_gate_in_another_dag_counts_once_it_has_reported(connection):
    own, other = Dag(connection, names="a"), Dag(connection, names="a", dag_id="audit")
    assert own.check("a").state.is_clear()
    other.check("a", "x")
    assert own.check("a").state.standing() == "blocked"
    assert [(state.gate.dag_id, state.withheld) for state in own.state.stopped] == [("audit", True), ("pipeline", True)]


def test_a_whole_table_is_clear_only_since_its_last_check_and_a_release_lasts_one_cycle(connection):
    today, tomorrow = (Dag(connection, run, names="a", partition=Partition()) for run in (1, 2))
    today.check("a", "x")
    released = today.release()
    assert released.is_clear(today.assignment.scheduled_at)
    assert not released.is_clear(tomorrow.assignment.scheduled_at)
    assert tomorrow.check("a", "x").state.standing() == "blocked"


def test_a_release_given_before_any_gate_has_begun_does_not_accept_what_one_finds(connection):
    dag = Dag(connection, names="a")
    assert dag.release().is_clear()
    assert dag.check("a", "x").state.standing() == "blocked"
