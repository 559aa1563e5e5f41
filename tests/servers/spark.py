"""Spark's Thrift server, from the pyspark package."""

import os
from contextlib import closing, contextmanager

from tests.servers.install import spark_home
from tests.servers.process import HOST, QUICK_JVM, free_port, running

VERSION = "4.3.0"
# On tiny tables, generating code and re-planning cost more than the query.
TINY_QUERIES = {
    "spark.sql.shuffle.partitions": 2,
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
}


def list_databases(port):
    """The first statement that reaches the metastore also creates it, so this is what "ready" means."""
    from pyhive import hive

    with closing(hive.connect(HOST, port, username="dq")) as connection:
        connection.cursor().execute("SHOW DATABASES")


def hive_settings(folder, port):
    """The Thrift and metastore settings that Spark and Hive have in common."""
    return {
        "hive.server2.thrift.bind.host": HOST,
        "hive.server2.thrift.port": port,
        "hive.server2.enable.doAs": "false",
        "hive.server2.logging.operation.enabled": "false",
        "hive.exec.scratchdir": folder / "scratch",
        "hive.exec.local.scratchdir": folder / "local",
        # One for each session, as by default: sessions that share it race to create and delete it.
        "hive.downloaded.resources.dir": folder / "${hive.session.id}_resources",
        "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
    }


def as_options(flag, settings):
    return [word for key, value in settings.items() for word in (flag, f"{key}={value}")]


@contextmanager
def serve(folder, tuning=TINY_QUERIES, java_options=(*QUICK_JVM, "-XX:+UseSerialGC")):
    home, port = spark_home(VERSION), free_port()
    settings = {
        "spark.driver.host": HOST,
        "spark.driver.bindAddress": HOST,
        "spark.driver.memory": "3g",
        "spark.driver.extraJavaOptions": " ".join([*java_options, f"-Djava.io.tmpdir={folder}"]),
        "spark.log.level": "WARN",
        "spark.ui.port": free_port(),
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": folder / "warehouse",
        **tuning,
    }
    command = [
        home / "bin" / "spark-submit",
        *("--class", "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2", "--master", "local[2]"),
        *as_options("--conf", settings),
        "spark-internal",
        *as_options("--hiveconf", hive_settings(folder, port)),
    ]
    environment = {**os.environ, "SPARK_HOME": str(home), "SPARK_LOCAL_IP": HOST}
    with running(command, folder / "spark.log", patience=0, env=environment) as server:
        server.wait_until(lambda: list_databases(port))
        yield f"spark://dq@{HOST}:{port}/default"
