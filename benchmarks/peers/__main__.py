"""python -m benchmarks.peers [WORKLOAD ...]"""

import argparse
import logging
import os
import sys
import tempfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from benchmarks.peers import data
from benchmarks.peers.history import scans_with_history
from benchmarks.peers.race import RaceError, race
from benchmarks.peers.rules import Job
from benchmarks.peers.workloads import WORKLOADS, summary
from tests.servers import postgres, spark
from tests.servers.install import locked
from tests.servers.process import ServerError

NAMES = (*WORKLOADS, "history")
SMALL_ROWS = 10_000
POSTGRES_SETTINGS = ("shared_buffers=2GB", "work_mem=64MB", "timezone=UTC")
# Spark's defaults, with the optimising compiler, but for 200 shuffle partitions on two cores.
SPARK_SETTINGS = {"spark.sql.shuffle.partitions": 4, "spark.driver.memory": "4g"}


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description="Time the product and its peers.")
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(NAMES)} (default: all)")
    parser.add_argument("--rows", type=int, default=3_000_000, help="in the large tables (default: %(default)s)")
    parser.add_argument("--rounds", type=int, help="timed runs of each contestant (default: 5 to 11, by workload)")
    # Not the cache folder: when root runs this, PostgreSQL runs as a user who cannot enter it.
    kept = Path(tempfile.gettempdir()) / f"dq-benchmark-{os.getuid()}"
    parser.add_argument("--data", type=Path, default=kept, help="where tables are kept (default: %(default)s)")
    arguments = parser.parse_args()
    if unknown := set(arguments.workloads) - set(NAMES):
        parser.error(f"no workload is named {', '.join(sorted(unknown))}: choose from {', '.join(NAMES)}")
    if arguments.rows < SMALL_ROWS or (arguments.rounds is not None and arguments.rounds < 1):
        parser.error(f"--rows must be at least {SMALL_ROWS}, and --rounds at least 1")
    return arguments


def main(arguments):
    logging.getLogger("thrift").setLevel(logging.CRITICAL)  # or it logs each try while Spark starts
    kept = arguments.data.resolve()
    (kept / "postgres").mkdir(parents=True, exist_ok=True)
    with locked(kept / "lock"), tempfile.TemporaryDirectory() as temporary, ExitStack() as servers:

        @cache
        def url(engine):
            if engine == "postgres":
                return servers.enter_context(postgres.serve(kept / "postgres", POSTGRES_SETTINGS))
            return servers.enter_context(spark.serve(Path(temporary), SPARK_SETTINGS, ["-Duser.timezone=UTC"]))

        def job(folder, engine, rows, has_keys=False):
            if engine == "duckdb":
                return Job(f"duckdb:///{data.duckdb_file(kept, rows)}", "main", folder)
            if engine == "spark":
                return Job(url(engine), data.spark_schema(url(engine), kept, rows), folder)
            return Job(url(engine), data.postgres_schema(url(engine), kept, rows, has_keys=has_keys), folder, has_keys)

        for name in dict.fromkeys(arguments.workloads or NAMES):
            folder = Path(temporary) / name
            if name == "history":
                own, earlier = scans_with_history(job(folder, "postgres", SMALL_ROWS))
                verdict = "met" if own and not earlier else "MISSED"
                print(
                    f"history\n  => {own} scan of the day's partition, {earlier} of earlier ones; target 0: {verdict}"
                )
                continue
            workload = WORKLOADS[name]
            rows = SMALL_ROWS if workload.is_small else arguments.rows
            timed, warm_up = (job(folder, workload.engine, size, workload.has_keys) for size in (rows, SMALL_ROWS))
            if workload.engine == "spark":
                warm_up = timed  # or the first contestants would pay for the JVM's compiling
            rounds = arguments.rounds or workload.rounds
            print(f"{name}: {rows:,} rows, median of {rounds}, load {os.getloadavg()[0]:.1f}", flush=True)
            print(*summary(workload, race(workload.contestants, timed, rounds, warm_up)), sep="\n", flush=True)


if __name__ == "__main__":
    try:
        main(parse_arguments())
    except (RaceError, ServerError) as error:
        sys.exit(str(error))
