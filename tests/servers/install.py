"""Install server software once, into a cache that every checkout shares."""

import fcntl
import os
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.servers.process import run

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "airflow-dq-provider"


@contextmanager
def locked(path):
    """Let one process at a time into the block."""
    with path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name, build):
    """The cache folder ``name``, filled by ``build(folder)`` unless an earlier call has finished doing so."""
    CACHE.mkdir(parents=True, exist_ok=True)
    folder = CACHE / name
    with locked(CACHE / f"{name}.lock"):
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            build(folder)
            (folder / ".complete").touch()
    return folder


def conda_package(name, version, *options):
    command = ["micromamba", "create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", *options]
    return cached(f"{name}-{version}", lambda folder: run([*command, "--prefix", folder, f"{name}={version}"]))


def spark_home(version):
    """Spark's jars and scripts. They stay out of the test environment, which needs two versions and imports neither."""
    command = [sys.executable, "-m", "uv", "pip", "install", "--no-config", "--no-deps", "--python", sys.executable]
    target = cached(f"pyspark-{version}", lambda folder: run([*command, "--target", folder, f"pyspark=={version}"]))
    return target / "pyspark"
