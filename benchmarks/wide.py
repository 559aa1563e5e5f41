"""Monitors of unusual shapes, through `run_checks` and through `dq check`, with the store written.

python -m benchmarks.wide postgresql://user@host/scratch [SHAPE...]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

from airflow_dq_provider import run_checks
from airflow_dq_provider.warehouses.base import Warehouse
from airflow_dq_provider.warehouses.urls import source_from_url

TABLE = "dq_benchmark_wide"
AT = datetime(2026, 1, 1)
DAY = "to_char(DATE '2026-01-01' - n % {days}, 'YYYYMMDD') AS dt"
DAILY = {"partition": "dt=$[yyyymmdd]"}
KEYS = "md5(n::text) AS code, md5(n::text)::uuid AS id"
KEY_RULES = {"rules": [{"check": "duplicate_count", "column": column} for column in ("code", "id")]}


def column_rules(column):
    yield {"check": "null_count", "column": column}
    yield {"check": "invalid_count", "column": column, "min": 0}
    yield {"check": "max", "column": column, "expect": "value < 1000"}
    yield {"check": "avg", "column": column, "expect": "value < 1000"}


# The columns, the rows and the monitor.
SHAPES = {
    "text and UUID keys, 100k rows": (KEYS, 100_000, KEY_RULES),
    "text and UUID keys, 1M rows": (KEYS, 1_000_000, KEY_RULES),
    "300 columns, 1,000 rules, 10k rows": (
        ", ".join(f"n % {place + 2} AS c{place}" for place in range(300)),
        10_000,
        {"rules": [rule for place in range(300) for rule in column_rules(f"c{place}")][:1000]},
    ),
    "1,000 groups against 1d and 7d": (
        f"{DAY.format(days=9)}, n % 1000 AS shop",
        180_000,
        DAILY | {"rules": [{"check": "row_count", "group_by": "shop", "baseline": ["1d", "7d"], "red": "drop > 9%"}]},
    ),
    "1,000 groups, dynamic": (
        f"{DAY.format(days=61)}, floor(random() * 1000)::int AS shop",
        1_000_000,
        DAILY | {"rules": [{"check": "row_count", "group_by": "shop", "expect": "dynamic", "strength": "weak"}]},
    ),
    "1,000 partitions, mean_365d and dynamic": (
        DAY.format(days=1000),
        1_000_000,
        DAILY
        | {
            "rules": [
                {"check": "row_count", "baseline": "mean_365d", "red": "drop > 9%"},
                {"check": "row_count", "expect": "dynamic"},
            ]
        },
    ),
}


def in_python(rules, url):
    started, cpu = time.perf_counter(), time.process_time()
    report = run_checks(rules, url=url, at=AT)
    assert all(result.status not in {"error", "no_baseline"} for result in report.results), report.results[0].message
    return f"{time.perf_counter() - started:.2f} s ({time.process_time() - cpu:.2f} CPU)"


def as_command(rules, url):
    # Through a small process, so that the peak is the command's own and not this process's.
    script = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True); "
    script += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"
    command = [Path(sys.executable).with_name("dq"), "check", rules, "--url", url, "--at", AT.isoformat()]
    started = time.perf_counter()
    megabytes = subprocess.check_output([sys.executable, "-c", script, *command], text=True).strip()
    return f"{time.perf_counter() - started:.2f} s, {megabytes} MB"


def main(url, *wanted):
    warehouse = Warehouse(source_from_url(url))
    print("| Shape | `run_checks`, first | `run_checks`, with history | `dq check` |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["AIRFLOW__DATA_QUALITY__STORE_URL"] = f"sqlite:///{folder}/store.db"
        rules = Path(folder, "rules.yaml")
        run_checks({"table": "pg_catalog.pg_class", "rules": [{"check": "row_count"}]}, url=url)
        for name, (columns, rows, monitor) in SHAPES.items():
            if wanted and not any(word in name for word in wanted):
                continue
            rules.write_text(json.dumps({"table": TABLE, "timezone": "UTC", **monitor}))
            warehouse.execute(f"CREATE TABLE {TABLE} AS SELECT {columns} FROM generate_series(1, {rows}) n")
            try:
                print(f"| {name} | {in_python(rules, url)} | {in_python(rules, url)} | {as_command(rules, url)} |")
            finally:
                warehouse.execute(f"DROP TABLE {TABLE}")


if __name__ == "__main__":
    main(*sys.argv[1:])
