"""Sends one message, within a time limit that no receiver can stretch."""

from collections.abc import Sequence
from concurrent.futures import wait

from airflow_dq_provider.alerts.alert import Alert
from airflow_dq_provider.alerts.channels import CHANNELS
from airflow_dq_provider.alerts.channels.channel import DeliveryError, Target
from airflow_dq_provider.alerts.endpoint import Endpoint
from airflow_dq_provider.alerts.message import compose, compose_counts
from airflow_dq_provider.alerts.wording import shorten
from airflow_dq_provider.model.background import in_background
from airflow_dq_provider.model.errors import DataQualityError
from airflow_dq_provider.model.secrets import hide_secrets
from airflow_dq_provider.store.alerts import Destination


def send(
    destination: Destination, endpoint: Endpoint, alerts: Sequence[Alert], seconds: float, *, counts_only: bool = False
) -> None:
    """Raises DeliveryError, whose text holds no secret, and nothing else."""

    def compose_and_send() -> None:
        channel = CHANNELS[destination.channel](Target(endpoint, destination.recipients, seconds))
        if counts_only:
            channel.send(compose_counts(alerts))
        else:
            channel.send(compose(alerts, most_listed=channel.most_listed, fits=channel.fits))

    # A socket's time-out applies to each read, so a receiver that drips bytes would never meet it.
    sending = in_background(compose_and_send)
    if not wait([sending], seconds).done:
        raise DeliveryError(f"no complete answer within {seconds:.0f} s")
    if error := sending.exception():
        failure = error if isinstance(error, DeliveryError) else DeliveryError("")
        failure.args = (describe(error, endpoint.secrets),)
        raise failure from None


def describe(error: BaseException, secrets: Sequence[str] = ()) -> str:
    text = str(error) if isinstance(error, DataQualityError) else f"{type(error).__name__}: {error}"
    return shorten(" ".join(hide_secrets(text, secrets).split()), 300)
