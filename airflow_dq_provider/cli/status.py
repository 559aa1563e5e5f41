"""`dq status`."""

from argparse import Namespace

from airflow_dq_provider.cli.context import find_table, read_partition, stored
from airflow_dq_provider.cli.output import print_json, print_table
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.gate_state import GateState, PartitionState, Release, Verdict
from airflow_dq_provider.model.report_text import printable
from airflow_dq_provider.store import gate_tables
from airflow_dq_provider.store.gate_states import held_partitions, load_releases, load_state

_MOST_RELEASES = 200


def status(arguments: Namespace) -> int:
    if arguments.partition is not None and arguments.table is None:
        raise UsageError("--partition needs a table")
    partition = None if arguments.partition is None else read_partition(arguments.partition)
    with stored() as connection:
        table = find_table(connection, arguments.table, arguments.conn_id) if arguments.table else None
        if arguments.releases:
            columns = gate_tables.releases.c
            conditions = [columns.table_id == table.id] if table else []
            conditions += [] if partition is None else [columns.partition_key == partition.key]
            trail = load_releases(connection, *conditions, limit=_MOST_RELEASES)
        elif table and partition is not None:
            states = [load_state(connection, table, partition)]
        else:
            states = held_partitions(connection, [table] if table else None)

    if arguments.releases:
        _print_releases(trail, arguments.json)
        return 0
    if arguments.json:
        print_json({"partitions": [state.to_dict() for state in states]})
    elif not states:
        print("Nothing is blocked or pending.")
    elif partition is not None:
        print(printable(states[0].explain()))
    else:
        _print_held(states)
    return int(not all(state.is_clear() for state in states))


def _print_held(states: list[PartitionState]) -> None:
    rows = [
        (state.table, state.table.warehouse, state.partition, state.standing(), gate.gate, gate.run_id, _why(gate))
        for state in states
        for gate in state.holding
    ]
    print_table(["Table", "Warehouse", "Partition", "State", "Gate", "Run", "Why"], rows)


def _why(gate: GateState) -> str:
    return f"blocks on {', '.join(gate.rules)}" if gate.verdict is Verdict.BLOCKED else "has not reported"


def _print_releases(trail: list[Release], as_json: bool) -> None:
    if as_json:
        print_json({"releases": [release.to_dict() for release in trail]})
    elif not trail:
        print("Nothing has been released.")
    else:
        rows = [
            (f"{one.released_at:%Y-%m-%d %H:%M}", one.table, one.partition, one.released_by, one.reason, _end(one))
            for one in trail
        ]
        print_table(["When (UTC)", "Table", "Partition", "By", "Reason", "Ended"], rows)


def _end(release: Release) -> str:
    if release.ended_at is None:
        return "in force"
    return f"{release.ended_at:%Y-%m-%d %H:%M} {release.end_reason}" + (
        f" ({release.ended_by})" * bool(release.ended_by)
    )
