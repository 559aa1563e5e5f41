"""`dq notify`."""

from argparse import Namespace
from pathlib import Path

from pydantic import ValidationError

from airflow_dq_provider import settings
from airflow_dq_provider.alerts.channels.channel import DeliveryError
from airflow_dq_provider.alerts.endpoint import Endpoints
from airflow_dq_provider.alerts.notices import trial_notice
from airflow_dq_provider.alerts.outbox import by_destination, notice_alert
from airflow_dq_provider.alerts.sending import send
from airflow_dq_provider.api import open_notifier
from airflow_dq_provider.checks.monitors import load_monitors
from airflow_dq_provider.cli.context import stored
from airflow_dq_provider.cli.output import logs_to_stderr, print_json, print_table
from airflow_dq_provider.health_api import load_health_rules
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.values import counted
from airflow_dq_provider.rules.folder import load_shared
from airflow_dq_provider.rules.monitor import MonitorDefaults
from airflow_dq_provider.rules.notify import Subscription
from airflow_dq_provider.store.alerts import Destination, discard_waiting, waiting_deliveries

_SECONDS = 30
_WHAT_TO_GIVE = "give either rule files, or --channel and --conn-id"
_SUBSCRIPTION_OPTIONS = ("channel", "conn_id", "to", "mention", "at_all", "language")


def send_trial(arguments: Namespace) -> int:
    with logs_to_stderr():
        grouped = by_destination(_subscriptions(arguments))
        endpoints = open_notifier().endpoints
        errors = {destination: _try(destination, askers, endpoints) for destination, askers in grouped.items()}
    if arguments.json:
        print_json([{**vars(destination), "sent": not error, "error": error} for destination, error in errors.items()])
    else:
        print_table(
            ["Destination", "Outcome"], [(destination, error or "sent") for destination, error in errors.items()]
        )
    return int(any(errors.values()))


def list_waiting(arguments: Namespace) -> None:
    with stored() as connection:
        found = waiting_deliveries(connection)
    if arguments.json:
        fields = ("kind", "created_at", "attempts", "last_error")
        print_json([vars(entry.destination) | {name: getattr(entry, name) for name in fields} for entry in found])
    elif found:
        rows = [
            (it.destination, f"{it.created_at:%Y-%m-%d %H:%M}", it.kind, it.attempts, it.last_error) for it in found
        ]
        print_table(["Destination", "Since (UTC)", "Kind", "Tries", "Last error"], rows)
    else:
        print("No alert is waiting.")


def discard(arguments: Namespace) -> None:
    with stored(write=True) as connection:
        count = discard_waiting(connection, arguments.conn_id)
    if not count:
        raise UsageError(f"no alert is waiting for '{arguments.conn_id}'")
    print(f"Discarded {counted(count, 'alert')}.")


def _subscriptions(arguments: Namespace) -> list[Subscription]:
    options = {name: value for name in _SUBSCRIPTION_OPTIONS if (value := getattr(arguments, name))}
    if not options:
        if not (found := _named_in(arguments.rules)):
            raise UsageError("these rules notify nobody")
        return found
    if arguments.rules or not (arguments.channel and arguments.conn_id):
        raise UsageError(_WHAT_TO_GIVE)
    try:
        return [Subscription.model_validate(options)]
    except ValidationError as error:
        first = error.errors()[0]
        option = f"--{first['loc'][0]}: ".replace("_", "-") if first["loc"] else ""
        raise UsageError(option + first["msg"].removeprefix("Value error, ")) from None


def _named_in(rules: list[Path]) -> list[Subscription]:
    """Without `rules`, all in the rules folder, with the defaults that operators inherit and the health digest's."""
    folder = settings.rules_folder()
    if rules:
        return [asker for monitor in load_monitors(rules, rules_folder=folder) for asker in monitor.notify]
    if folder is None:
        raise UsageError(_WHAT_TO_GIVE)
    monitors, health = load_health_rules([folder])
    defaults = MonitorDefaults.model_validate(load_shared(folder).defaults)
    return [*defaults.notify, *(asker for monitor in monitors for asker in monitor.notify), *health.notify]


def _try(destination: Destination, subscriptions: list[Subscription], endpoints: Endpoints) -> str | None:
    """Return what went wrong. It goes around the outbox, so that a failed trial is not sent later."""
    try:
        send(destination, endpoints(destination.conn_id), [notice_alert(trial_notice(), subscriptions)], _SECONDS)
    except (DeliveryError, UsageError) as error:
        return str(error)
    return None
