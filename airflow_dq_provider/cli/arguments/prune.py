"""The arguments of `dq prune`."""

from typing import Any

from airflow_dq_provider.cli.parser import _command, _count


def add_prune_command(commands: Any) -> None:
    summary = "Delete old results. Open blocks, releases, unsent alerts and each table's latest report stay"
    prune = _command(commands, "prune", "prune:prune", summary)
    prune.add_argument("--days", type=_count, default=90, help="keep reports and sent alerts this long (default: 90)")
    prune.add_argument(
        "--history-days",
        type=_count,
        default=800,
        metavar="DAYS",
        help="keep baselines, and which partitions passed, this long (default: 800); a live metric keeps 120 cycles",
    )
    prune.add_argument("--dry-run", action="store_true", help="only count")
