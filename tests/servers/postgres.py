"""PostgreSQL: the system's own, or else conda-forge's."""

import os
import pwd
import shutil
from contextlib import contextmanager
from pathlib import Path

from tests.servers.install import conda_package
from tests.servers.process import HOST, ServerError, free_port, run, running

SETTINGS = (
    *("fsync=off", "synchronous_commit=off", "full_page_writes=off", "jit=off", "timezone=UTC"),
    # 32 gates at once in one test process, beside a live Airflow in the other.
    "max_connections=300",
)


def programs():
    if initdb := shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None):
        return Path(initdb).resolve().parent
    if os.geteuid() == 0:
        # The server would run as another user, who cannot read root's cache.
        raise ServerError("PostgreSQL is not installed: apt-get install postgresql")
    return conda_package("postgresql", "17") / "bin"


def owner_of(folder):
    """Process options for a user who may run the server, which refuses root, and who now owns ``folder``."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


@contextmanager
def serve(folder, settings=SETTINGS):
    """Data that an earlier server left in ``folder`` is kept."""
    tools, owner, port, data = programs(), owner_of(folder), free_port(), folder / "data"
    initdb = [tools / "initdb", "--username=dq", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
    if is_new := not data.exists():
        run([*initdb, data], cwd=folder, **owner)
    command = [tools / "postgres", "-D", data, "-h", HOST, "-p", port, "-k", "", *(f"--{item}" for item in settings)]
    with running(command, folder / "postgres.log", patience=2, **owner) as server:
        address = ["-h", HOST, "-p", port, "-U", "dq"]
        server.wait_until(lambda: run([tools / "pg_isready", *address, "-d", "postgres"]))
        if is_new:
            run([tools / "createdb", *address, "dq"])
        yield f"postgresql://dq@{HOST}:{port}/dq"
