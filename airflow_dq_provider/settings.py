"""The `[data_quality]` section of Airflow's configuration."""

import configparser
import os
import sys
from pathlib import Path

from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.provider_info import OPTIONS, SECTION


def option(name: str) -> str:
    """Read it where Airflow would. Importing Airflow takes a second, so it is asked only if it has to be."""
    variable = f"AIRFLOW__{SECTION}__{name}".upper()
    if variable in os.environ:
        return os.path.expandvars(os.environ[variable])
    value = None if "airflow" in sys.modules else _from_file(name, variable)
    if value is None:
        from airflow.sdk.configuration import conf

        value = conf.get(SECTION, name, fallback=None)
    return (value or OPTIONS[name]["default"] or "").strip()


def _from_file(name: str, variable: str) -> str | None:
    """Return None where the value comes from a command or a secrets backend."""
    path, parser = _expanded(os.environ.get("AIRFLOW_CONFIG", _home() / "airflow.cfg")), configparser.ConfigParser()
    try:
        parser.read(path, encoding="utf-8")
        for source in ("cmd", "secret"):
            if parser.has_option(SECTION, f"{name}_{source}") or f"{variable}_{source.upper()}" in os.environ:
                return None
        return _expanded(parser.get(SECTION, name, fallback=""))
    except (configparser.Error, UnicodeDecodeError) as error:
        # Not the error's own text, which quotes the line and so perhaps a password.
        raise UsageError(f"[{SECTION}] {name} cannot be read from {path}: {type(error).__name__}") from None


def _expanded(text: object) -> str:
    return os.path.expanduser(os.path.expandvars(str(text)))  # noqa: PTH111


def _home() -> Path:
    return Path(_expanded(os.environ.get("AIRFLOW_HOME", "~/airflow")))


def store_url() -> str:
    return _in_home(option("store_url"))


def default_store_url() -> str:
    return _in_home(OPTIONS["store_url"]["default"])


def _in_home(url: str) -> str:
    return url.replace("{AIRFLOW_HOME}", str(_home()))


def rules_folder() -> Path | None:
    folder = option("rules_folder")
    return Path(folder).expanduser() if folder else None


def parallel_queries() -> int:
    text = option("parallel_queries")
    if not text.isdecimal() or int(text) < 1:
        raise UsageError(f"[{SECTION}] parallel_queries must be 1 or more, not '{text}'")
    return int(text)


def lineage_listener() -> bool:
    return option("lineage_listener").strip().lower() not in {"false", "f", "0"}
