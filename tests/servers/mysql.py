"""MySQL, from conda-forge."""

import getpass
from contextlib import contextmanager

from tests.servers.install import conda_package
from tests.servers.process import HOST, free_port, run, running

SETTINGS = (
    "--skip-log-bin",
    "--performance-schema=OFF",
    "--innodb-doublewrite=OFF",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-flush-method=nosync",
    "--innodb-redo-log-capacity=32M",
    "--default-time-zone=+00:00",
)
ACCOUNT = f"""\
CREATE DATABASE dq;
CREATE USER dq@'{HOST}';
GRANT ALL ON *.* TO dq@'{HOST}' WITH GRANT OPTION;
"""


@contextmanager
def serve(folder):
    import pymysql

    mysqld, port = conda_package("mysql-server", "8.4") / "bin" / "mysqld", free_port()
    command = [mysqld, "--no-defaults", f"--user={getpass.getuser()}", f"--datadir={folder / 'data'}", *SETTINGS]
    (folder / "account.sql").write_text(ACCOUNT)
    run([*command, "--initialize-insecure", f"--init-file={folder / 'account.sql'}"])
    network = [f"--bind-address={HOST}", f"--port={port}", f"--socket={folder / 'socket'}", "--mysqlx=OFF"]
    with running([*command, *network, "--skip-name-resolve"], folder / "mysql.log", patience=0) as server:
        server.wait_until(lambda: pymysql.connect(host=HOST, port=port, user="dq", database="dq").close())
        yield f"mysql://dq@{HOST}:{port}/dq"
