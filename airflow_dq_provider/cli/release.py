"""`dq release`."""

import getpass
import shlex
from argparse import Namespace
from dataclasses import asdict

import sqlalchemy as sa

from airflow_dq_provider.cli.context import find_table, read_partition, stored
from airflow_dq_provider.cli.output import logs_to_stderr, print_json
from airflow_dq_provider.integration.gates.resume import resume
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.gate_state import PartitionState
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.report_text import printable
from airflow_dq_provider.store.gate_states import held_partitions, load_state
from airflow_dq_provider.store.releases import release_partition, revoke_release

_MOST_NAMED = 5


def release(arguments: Namespace) -> int:
    if not (arguments.revoke or arguments.resume or arguments.reason is not None):
        raise UsageError("a release needs --reason")
    with logs_to_stderr():
        with stored(write=True) as connection:
            state = _change(connection, arguments)
        resumed = resume(state) if arguments.resume else []
    command = resume_command(state) if state.release and state.stopped and not arguments.resume else None
    if arguments.json:
        print_json(state.to_dict() | {"resume_command": command, "resumed": [asdict(run) for run in resumed]})
        return 0

    lines = [f"Revoked the release. {state.explain()}" if arguments.revoke else state.explain()]
    if state.release and arguments.reason is not None:
        accepted = state.release.accepted.items()
        lines += [f"  accepted {gate}: {', '.join(rules) or 'not reported'}" for gate, rules in accepted]
        if not state.gates:
            lines.append("  No gate has begun on this partition: check its spelling.")
    if command:
        lines += ["Sensors go on by themselves. To run the gates and the tasks after them again:", f"  {command}"]
    for run in resumed:
        cleared = f"cleared {', '.join(run.task_ids)} and the tasks downstream"
        lines.append(f"{run.dag_id} {run.run_id}: {run.problem or cleared}")
    print("\n".join(map(printable, lines)))
    return 0


def resume_command(state: PartitionState) -> str:
    partition = ["--partition", str(state.partition)] if state.partition else []
    return shlex.join(["dq", "release", str(state.table), *partition, "--conn-id", state.table.warehouse, "--resume"])


def _change(connection: sa.Connection, arguments: Namespace) -> PartitionState:
    table = find_table(connection, arguments.table, arguments.conn_id)
    state = load_state(connection, table, read_partition(arguments.partition or ""))
    held = [] if state.gates else [other.partition for other in held_partitions(connection, [table])]
    if held and not any(_columns(other) == _columns(state.partition) for other in held):
        choices = ", ".join(str(other) or "the whole table" for other in held[:_MOST_NAMED])
        raise UsageError(f"no gate checks {state}: give --partition (held: {choices})")
    by = arguments.by or _login_name()
    if arguments.revoke:
        return revoke_release(connection, table, state.partition, by=by, reason=arguments.reason)
    if arguments.reason is None:
        return state
    return release_partition(connection, table, state.partition, by=by, reason=arguments.reason)


def _columns(partition: Partition) -> set[str]:
    return {level.column for level in partition.levels}


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise UsageError("this account has no login name: give --by") from None
