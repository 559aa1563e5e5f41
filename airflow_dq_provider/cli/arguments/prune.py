"""The arguments of `dq prune`."""

from typing import Any

from airflow_dq_provider.cli.arguments.common import add_command, positive_count


def add_prune_command(commands: Any) -> None:
    summary = "Delete old results. Open blocks, releases, unsent alerts and each table's latest report stay"
    prune = add_command(commands, "prune", "prune:prune", summary)
    prune.add_argument(
        "--days", type=positive_count, default=90, help="keep reports and sent alerts this long (default: 90)"
    )
    prune.add_argument(
        "--history-days",
        type=positive_count,
        default=800,
        metavar="DAYS",
        help="keep baselines, and which partitions passed, this long (default: 800); a live metric keeps 120 cycles",
    )
    prune.add_argument("--dry-run", action="store_true", help="only count")
