"""The `[data_quality]` section of Airflow's configuration."""

import os
import sys
from pathlib import Path

from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.provider_info import OPTIONS, SECTION


def option(name: str, *, ask_airflow: bool = True) -> str:
    """Read the environment first, as Airflow does, so that a command can run without importing it."""
    if (value := os.environ.get(f"AIRFLOW__{SECTION}__{name}".upper())) is not None:
        return os.path.expandvars(value)
    if not ask_airflow and "airflow" not in sys.modules:
        return OPTIONS[name]["default"] or ""
    from airflow.sdk.configuration import conf

    return conf.get(SECTION, name, fallback=None) or OPTIONS[name]["default"] or ""


def store_url() -> str:
    return _in_home(option("store_url"))


def default_store_url() -> str:
    return _in_home(OPTIONS["store_url"]["default"])


def _in_home(url: str) -> str:
    return url.replace("{AIRFLOW_HOME}", str(Path(os.environ.get("AIRFLOW_HOME", "~/airflow")).expanduser()))


def rules_folder() -> Path | None:
    folder = option("rules_folder")
    return Path(folder).expanduser() if folder else None


def parallel_queries() -> int:
    text = option("parallel_queries", ask_airflow=False)
    if not text.isdecimal() or int(text) < 1:
        raise UsageError(f"[{SECTION}] parallel_queries must be 1 or more, not '{text}'")
    return int(text)


def lineage_listener() -> bool:
    return option("lineage_listener").strip().lower() not in {"false", "f", "0"}
