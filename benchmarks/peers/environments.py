"""Each peer in a virtual environment of its own, in the cache folder."""

import hashlib
import os
import sys
from importlib.metadata import version
from pathlib import Path

from tests.servers.install import cached
from tests.servers.process import run

# Everyone reads the DuckDB file with the product's version of DuckDB.
_DUCKDB = f"duckdb=={version('duckdb')}"
PACKAGES = {
    "soda": ("soda-postgres==4.28.0", "soda-duckdb==4.28.0", _DUCKDB),
    "gx": ("great-expectations[postgresql]>=1.24,<1.26",),
    "dbt": ("dbt-core==1.11.*", "dbt-postgres==1.11.*", "dbt-duckdb==1.11.*", _DUCKDB),
    "airflow": (
        *(
            f"{name}=={version(name)}"
            for name in (
                "apache-airflow",
                "apache-airflow-providers-common-sql",
                "apache-airflow-providers-postgres",
                "apache-airflow-providers-duckdb",
            )
        ),
        _DUCKDB,
    ),
}
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "SCARF_NO_ANALYTICS": "true",
    "SODA_CORE_TELEMETRY_ENABLED": "false",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "GX_ANALYTICS_ENABLED": "false",
}


def programs(name):
    """The `bin` folder of a peer's environment, installed on first use. For any other name, the project's own."""
    if name not in PACKAGES:
        return Path(sys.executable).parent
    uv, packages = [sys.executable, "-m", "uv", "--no-config"], PACKAGES[name]

    def install(folder):
        print(f"Installing {', '.join(packages)}", file=sys.stderr)
        run([*uv, "venv", "--python", sys.executable, folder])
        run([*uv, "pip", "install", "--python", folder / "bin" / "python", *packages])

    return cached(f"peer-{name}-{hashlib.sha256(repr(packages).encode()).hexdigest()[:8]}", install) / "bin"


def variables():
    """The environment of every contestant's process. Bytecode is cached, as it is for users."""
    return {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"} | NO_TELEMETRY
