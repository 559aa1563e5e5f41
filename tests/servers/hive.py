"""Apache Hive 2.3.9's own compiler and executor, on local MapReduce, behind HiveServer2's Thrift interface.

No package holds a whole HiveServer2, but pyspark 3.5 has every part except the one that hands a statement to Hive.
``hive_java/`` supplies that, so PyHive and Airflow's hook connect as they would to a cluster.

It differs from a cluster in that statements run one at a time and finish inside ``execute`` (so they cannot be
cancelled or time out), and there is no cost-based optimiser, map join or Tez.
"""

from contextlib import contextmanager
from pathlib import Path
from xml.sax.saxutils import escape

from tests.servers.install import spark_home
from tests.servers.process import HOST, QUICK_JVM, free_port, run, running
from tests.servers.spark import hive_settings, list_databases

SPARK_VERSION = "3.5.10"
SOURCES = Path(__file__).with_name("hive_java")
OPENED_PACKAGES = ("net", "util", "lang", "nio", "io", "util.concurrent", "util.concurrent.atomic", "util.regex")


def write_settings(path, settings):
    entries = (
        f"<property><name>{key}</name><value>{escape(str(value))}</value></property>" for key, value in settings.items()
    )
    path.write_text(f"<configuration>{''.join(entries)}</configuration>")


@contextmanager
def serve(folder):
    jars, port, classes = spark_home(SPARK_VERSION) / "jars" / "*", free_port(), folder / "classes"
    run(["javac", "-proc:none", "-cp", jars, "-d", classes, *SOURCES.glob("*.java")])
    write_settings(
        classes / "hive-site.xml",
        {
            **hive_settings(folder, port),
            "hive.metastore.warehouse.dir": folder / "warehouse",
            "hive.metastore.schema.verification": "false",
            "datanucleus.schema.autoCreateAll": "true",
            "hive.cbo.enable": "false",
            "hive.auto.convert.join": "false",
            "hive.exec.submit.local.task.via.child": "false",
            "hadoop.tmp.dir": folder / "hadoop",
            "mapreduce.framework.name": "local",
            "mapreduce.jobtracker.staging.root.dir": folder / "staging",
            # By default every job waits a second between polls and allocates 100 MB to sort in.
            "hive.exec.counters.pull.interval": 10,
            "mapreduce.task.io.sort.mb": 4,
        },
    )
    command = [
        *("java", "-Xmx2g", "-XX:+UseSerialGC", *QUICK_JVM, "-Dfile.encoding=UTF-8", f"-Djava.io.tmpdir={folder}"),
        *(f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in OPENED_PACKAGES),
        *("-cp", f"{classes}:{jars}", "HiveServer"),
    ]
    with running(command, folder / "hive.log", patience=0) as server:
        server.wait_until(lambda: list_databases(port))
        yield f"hive://dq@{HOST}:{port}/default"
