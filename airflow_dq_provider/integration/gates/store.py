"""The store, as a task may use it."""

import os

from airflow.sdk.configuration import conf

from airflow_dq_provider import settings
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.store.database import Store


def open_shared_store() -> Store:
    """Refuse the default SQLite file where each worker would silently get its own."""
    url = settings.store_url()
    if url == settings.default_store_url() and (executor := remote_executor()):
        raise UsageError(
            f"the default SQLite store cannot be shared by the workers of {executor}: set [data_quality] store_url "
            "(AIRFLOW__DATA_QUALITY__STORE_URL) to a PostgreSQL or MySQL database that every Airflow component reaches"
        )
    return Store(url)


def remote_executor() -> str | None:
    """The first configured executor that runs tasks on other machines."""
    # A pod is told that its executor is the local one.
    if os.environ.get("AIRFLOW_IS_K8S_EXECUTOR_POD"):
        return "KubernetesExecutor"
    # Such as "LocalExecutor,heavy:a.b.CeleryExecutor;team=LocalExecutor".
    entries = (conf.get("core", "executor", fallback=None) or "").replace(";", ",").split(",")
    names = (entry.rpartition("=")[2].rpartition(":")[2].rpartition(".")[2].strip() for entry in entries)
    return next((name for name in names if name not in {"", "LocalExecutor"}), None)
