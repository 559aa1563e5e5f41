"""The parser's speed beside sqlglot's lineage() and sqllineage, and how it grows with the SQL. All times are CPU time.

    python -m benchmarks.lineage_parsing [--sqllineage PYTHON]

PYTHON is the interpreter of another environment, with sqllineage installed.
"""

import argparse
import gc
import json
import random
import subprocess
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from sqlglot.lineage import lineage
from sqlglot.schema import MappingSchema

from airflow_dq_provider.lineage import parse_lineage

DIALECT = "spark"
PEER_SECONDS = 6
PEER_PROGRAM = """
import json, signal, sys, time
from sqllineage.core.metadata.dummy import DummyMetaDataProvider
from sqllineage.runner import LineageRunner

class OutOfTime(BaseException):
    pass

def stop(*_):
    raise OutOfTime

job = json.load(sys.stdin)
LineageRunner("insert into a select b from c", dialect="sparksql").get_column_lineage()
signal.signal(signal.SIGPROF, stop)
signal.setitimer(signal.ITIMER_PROF, job["seconds"])
start, outcome = time.process_time(), "finished"
try:
    for sql in job["statements"]:
        schema = DummyMetaDataProvider(job["schema"])
        LineageRunner(sql, dialect="sparksql", metadata_provider=schema).get_column_lineage()
except OutOfTime:
    outcome = "stopped unfinished"
except Exception as error:
    outcome = f"failed with {type(error).__name__}"
print(json.dumps([time.process_time() - start, outcome]))
"""


class Workload(NamedTuple):
    queries: list[str]
    schema: dict[str, list[str]]

    @property
    def statements(self) -> list[str]:
        return [f"CREATE TABLE dw.result AS {query}" for query in self.queries]


def analytic(count: int = 99) -> Workload:
    """Reports over a star schema: joins, CTEs, unions, windows and subqueries, about 1,500 characters each."""
    chance = random.Random(1)
    facts, dimensions = ["shop", "web", "mail"], ["day", "item", "buyer", "store", "promo", "region"]
    schema = {f"dw.{name}": [f"{name}_key", *(f"{name}_attr{n}" for n in range(20))] for name in dimensions}
    for name in facts:
        schema[f"dw.{name}"] = [f"{name}_{each}" for each in dimensions] + [f"{name}_amount{n}" for n in range(20)]

    def block(fact: str) -> str:
        joined = chance.sample(dimensions, chance.randint(2, 4))
        first, second, third = (f"{chance.choice(joined)}_attr{n}" for n in chance.sample(range(20), 3))
        a, b, c = (f"{fact}_amount{n}" for n in chance.sample(range(20), 3))
        tables = ", ".join(f"dw.{name}" for name in (fact, *joined))
        keys = " AND ".join(f"{fact}_{name} = {name}_key" for name in joined)
        nested = f" AND {c} > (SELECT avg(web_amount1) * 1.2 FROM dw.web)" if chance.random() < 0.3 else ""
        return (
            f"SELECT {first} AS k1, {second} AS k2, sum({a} * {b}) AS sales,\n"
            f"  sum(CASE WHEN {third} IN ('a', 'b') THEN coalesce({c}, 0) ELSE 0 END) AS returned\n"
            f"FROM {tables}\nWHERE {keys}\n  AND {third} BETWEEN 1998 AND 2002 AND ({a} > 10 OR {b} < 5){nested}\n"
            f"GROUP BY {first}, {second}"
        )

    def report() -> str:
        current = "\nUNION ALL\n".join(block(fact) for fact in chance.sample(facts, chance.randint(1, 3)))
        return (
            f"WITH this_year AS ({current}),\nlast_year AS ({block(chance.choice(facts))})\n"
            "SELECT t.k1, t.k2, t.sales, round(t.sales / l.sales, 2) AS growth, t.returned - l.returned AS change,\n"
            "  rank() OVER (PARTITION BY t.k1 ORDER BY t.sales DESC) AS place\n"
            "FROM this_year t LEFT JOIN last_year l ON t.k1 = l.k1 AND t.k2 = l.k2\n"
            "WHERE t.sales > 0 ORDER BY t.k1, t.k2 LIMIT 100"
        )

    return Workload([report() for _ in range(count)], schema)


def wide(columns: int = 500, depth: int = 10) -> Workload:
    names = [f"c{n}" for n in range(columns)]
    items = ", ".join(f"{name} + 1 AS {name}" if n % 2 else name for n, name in enumerate(names))
    ctes = ", ".join(f"s{n} AS (SELECT {items} FROM {f's{n - 1}' if n else 'dw.wide'})" for n in range(depth))
    return Workload([f"WITH {ctes} SELECT {', '.join(names)} FROM s{depth - 1}"], {"dw.wide": names})


def reused(depth: int) -> Workload:
    """Each CTE reads the one before it twice, so expanding them would double the work at every level."""
    ctes = ["s0 AS (SELECT id, v FROM dw.base)"]
    ctes += [
        f"s{n} AS (SELECT a.id, a.v + b.v AS v FROM s{n - 1} a JOIN s{n - 1} b ON a.id = b.id WHERE a.v > {n})"
        for n in range(1, depth)
    ]
    return Workload([f"WITH {', '.join(ctes)} SELECT id, v FROM s{depth - 1}"], {"dw.base": ["id", "v"]})


def one_script(count: int) -> Workload:
    many = analytic(count)
    return Workload([";\nCREATE TABLE dw.result AS ".join(many.queries)], many.schema)


def run_ours(work: Workload) -> None:
    for sql in work.statements:
        found = parse_lineage(sql, dialect=DIALECT, schema=work.schema)
        assert found.column_edges and not found.problems, found.problems


def run_sqlglot(work: Workload, schema: MappingSchema, is_tuned: bool = True) -> None:
    """All columns at once. Tuned, it neither copies nor trims the tree."""
    for sql in work.queries:
        assert lineage(None, sql, schema=schema, dialect=DIALECT, trim_selects=not is_tuned, copy=not is_tuned)


def best_times(*runs: Callable[[], None], rounds: int = 3) -> list[float]:
    """The runs take turns, so that a busy machine slows them alike."""

    def once(run: Callable[[], None]) -> float:
        gc.collect()
        start = time.process_time()
        run()
        return time.process_time() - start

    return [min(times) for times in zip(*([once(run) for run in runs] for _ in range(rounds)), strict=True)]


def compare(title: str, work: Workload, peer: str | None, with_defaults: bool = False) -> None:
    tables = {name.removeprefix("dw."): dict.fromkeys(columns, "int") for name, columns in work.schema.items()}
    schema = MappingSchema({"dw": tables}, dialect=DIALECT)
    # Short turns are less likely to be disturbed than long ones.
    turns = [work._replace(queries=work.queries[start : start + 9]) for start in range(0, len(work.queries), 9)]
    times = [best_times(partial(run_ours, turn), partial(run_sqlglot, turn, schema), rounds=5) for turn in turns]
    ours, theirs = map(sum, zip(*times, strict=True))
    print(f"{title} ({sum(map(len, work.queries)):,} characters)")
    print(f"  parse_lineage      {ours:7.3f} s")
    print(f"  sqlglot lineage()  {theirs:7.3f} s  {theirs / ours:6.1f} times as long (tuned)")
    if with_defaults:
        [theirs] = best_times(partial(run_sqlglot, work, schema, is_tuned=False), rounds=2)
        print(f"  sqlglot lineage()  {theirs:7.3f} s  {theirs / ours:6.1f} times as long (its defaults)")
    if peer:
        job = json.dumps({"statements": work.statements, "schema": work.schema, "seconds": PEER_SECONDS})
        done = subprocess.run([peer, "-c", PEER_PROGRAM], input=job, stdout=subprocess.PIPE, text=True, check=True)
        seconds, outcome = json.loads(done.stdout)
        print(f"  sqllineage         {seconds:7.3f} s  {seconds / ours:6.1f} times as long ({outcome})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sqllineage", metavar="PYTHON", help="an interpreter that has sqllineage")
    peer = parser.parse_args().sqllineage
    gc.freeze()  # The imported modules would make each collection slow.
    compare("99 analytic queries", analytic(), peer, with_defaults=True)
    # With its defaults, lineage() takes minutes here.
    compare("500 columns through 10 CTEs", wide(), peer)
    print("Ten times the SQL")
    growth = {
        "statements, 20 to 200": (one_script(20), one_script(200)),
        "columns, 200 to 2,000": (wide(200), wide(2000)),
        "CTEs, 10 to 100": (wide(200, 10), wide(200, 100)),
        "CTEs each read twice, 100 to 1,000": (reused(100), reused(1000)),
    }
    for title, sizes in growth.items():
        small, large = best_times(*(partial(run_ours, work) for work in sizes))
        print(f"  {title:36} {small:.3f} s to {large:.3f} s  {large / small:5.1f} times as long")


if __name__ == "__main__":
    main()
