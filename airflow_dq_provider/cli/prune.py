"""`dq prune`."""

from argparse import Namespace
from datetime import UTC, datetime, timedelta

from airflow_dq_provider.cli.context import opened_store
from airflow_dq_provider.cli.output import print_json
from airflow_dq_provider.store import pruning

_LONGEST_DAYS = 36_500


def prune(arguments: Namespace) -> None:
    days = (arguments.days, max(arguments.days, arguments.history_days))
    cutoffs = pruning.Cutoffs(*(datetime.now(UTC) - timedelta(days=min(count, _LONGEST_DAYS)) for count in days))
    with opened_store() as store:
        deleted = pruning.prune(store, cutoffs, dry_run=arguments.dry_run)
    if arguments.json:
        print_json(
            {"dry_run": arguments.dry_run, "deleted": {name.replace(" ", "_"): n for name, n in deleted.items()}}
        )
    else:
        counts = ", ".join(f"{count:,} {name}" for name, count in deleted.items())
        print(f"{'Would delete' if arguments.dry_run else 'Deleted'} {counts}.")
