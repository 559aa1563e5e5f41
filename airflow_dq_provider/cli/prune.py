"""`dq prune`."""

from argparse import Namespace
from contextlib import closing
from datetime import UTC, datetime, timedelta

from airflow_dq_provider import settings
from airflow_dq_provider.cli.output import logs_to_stderr, print_json
from airflow_dq_provider.store import pruning
from airflow_dq_provider.store.database import Store

_LONGEST_DAYS = 36_500


def prune(arguments: Namespace) -> None:
    days = (arguments.days, max(arguments.days, arguments.history_days))
    cutoffs = pruning.Cutoffs(*(datetime.now(UTC) - timedelta(days=min(count, _LONGEST_DAYS)) for count in days))
    with logs_to_stderr(), closing(Store(settings.store_url())) as store:
        deleted = pruning.prune(store, cutoffs, dry_run=arguments.dry_run)
    if arguments.json:
        print_json(
            {"dry_run": arguments.dry_run, "deleted": {name.replace(" ", "_"): n for name, n in deleted.items()}}
        )
    else:
        counts = ", ".join(f"{count:,} {name}" for name, count in deleted.items())
        print(f"{'Would delete' if arguments.dry_run else 'Deleted'} {counts}.")
