"""The arguments of `dq bindings` and `dq doctor`."""

from pathlib import Path
from typing import Any

from airflow_dq_provider.cli.arguments.common import add_command


def add_setup_commands(commands: Any) -> None:
    bindings = add_command(
        commands, "bindings", "bindings:bindings", "List the rules that are attached to the schedule"
    )
    bindings.add_argument(
        "--dags", type=Path, metavar="PATH", help="import these DAG files now, and do not ask Airflow's database"
    )

    doctor = add_command(commands, "doctor", "doctor:doctor", "Check the installation, and say how to mend it")
    doctor.add_argument("--no-connect", action="store_true", help="look connections up, but reach no warehouse")
