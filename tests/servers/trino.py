"""Trino, from conda-forge, with the catalogs ``memory`` and ``hive``. Each has a schema ``default``."""

from contextlib import closing, contextmanager

from tests.servers.install import conda_package
from tests.servers.process import HOST, QUICK_JVM, free_port, running

VERSION = "434"


def write_properties(path, properties):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))


def configure(folder, home, port):
    catalogs = {
        "memory": {"memory.max-data-per-node": "1GB"},
        "hive": {
            "hive.metastore": "file",
            "hive.metastore.catalog.dir": (folder / "metastore").as_uri(),
            "hive.security": "allow-all",
        },
    }
    (folder / "plugin").mkdir()
    for name, properties in catalogs.items():
        # Loading all of the bundled plugins would take most of the start-up.
        (folder / "plugin" / name).symlink_to(home / "plugin" / name)
        write_properties(folder / "etc" / "catalog" / f"{name}.properties", {"connector.name": name, **properties})
    write_properties(
        folder / "etc" / "config.properties",
        {
            "node.environment": "test",
            "node.bind-ip": HOST,
            "node.internal-address": HOST,
            "http-server.http.port": port,
            "http-server.log.enabled": "false",
            "discovery.uri": f"http://{HOST}:{port}",
            "plugin.dir": folder / "plugin",
            "task.concurrency": 2,
        },
    )


def prepare(port):
    from trino.dbapi import connect

    with closing(connect(host=HOST, port=port, user="dq", max_attempts=1)) as connection:
        cursor = connection.cursor()
        cursor.execute("CREATE SCHEMA IF NOT EXISTS hive.default").fetchall()
        # The server answers some seconds before it has found itself as a worker for each catalog.
        for table in ("memory.default.ready", "hive.default.ready"):
            cursor.execute(f"CREATE TABLE IF NOT EXISTS {table} AS SELECT 1 AS one").fetchall()
            cursor.execute(f"SELECT sum(one) FROM {table}").fetchall()
            cursor.execute(f"DROP TABLE {table}").fetchall()


@contextmanager
def serve(folder):
    home, port = conda_package("trino-server", VERSION, "--no-deps") / "opt" / "trino-server", free_port()
    configure(folder, home, port)
    command = [
        *("java", "-Xmx3g", "-XX:+UseG1GC", *QUICK_JVM, "-Djdk.attach.allowAttachSelf=true"),
        *(f"-Djava.io.tmpdir={folder}", "-Dconfig=etc/config.properties"),
        *("-cp", home / "lib" / "*", "io.trino.server.TrinoServer"),
    ]
    with running(command, folder / "trino.log", patience=0) as server:
        server.wait_until(lambda: prepare(port))
        yield f"trino://dq@{HOST}:{port}/memory/default"
