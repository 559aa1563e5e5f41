"""A query that runs for ten minutes or more, and a way to see from outside whether it still does."""

import time
import uuid

from tests.waiting import wait_for

_NUMBERS = "UNNEST(sequence(1, 10000))"
_SQL = {
    "sqlite": "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT MAX(i), '{0}' FROM n",
    "duckdb": "SELECT SUM(hash(i)), '{0}' FROM range(1000000000000) n(i)",
    "postgres": "SELECT pg_sleep(600), '{0}'",
    "mysql": "SELECT SLEEP(600), '{0}'",
    "trino": f"SELECT SUM(a + b + c), '{{0}}' FROM {_NUMBERS} x(a), {_NUMBERS} y(b), {_NUMBERS} z(c)",
    # Spark lists its queries only on its pages, so this one counts aloud, in a property of the server's JVM.
    "spark": "SELECT java_method('java.lang.System', 'setProperty', '{0}', CAST(id AS STRING)) a, "
    "java_method('java.lang.Thread', 'sleep', 20L) b FROM range(0, 30000, 1, 1)",
}
_RUNNING = {
    "postgres": "SELECT query FROM pg_stat_activity WHERE state = 'active'",
    "mysql": "SELECT info FROM information_schema.processlist",
    "trino": "SELECT query FROM system.runtime.queries WHERE state = 'RUNNING'",
}


class SlowQuery:
    def __init__(self, engine):
        self.engine, self.mark = engine, uuid.uuid4().hex
        self.sql = _SQL[engine.name].format(self.mark)

    def is_running(self):
        if self.engine.name != "spark":
            return self.mark in str(self.engine.rows(_RUNNING[self.engine.name]))
        count = f"SELECT java_method('java.lang.System', 'getProperty', '{self.mark}')"
        before = self.engine.rows(count)
        time.sleep(0.2)
        return self.engine.rows(count) != before

    def await_running(self, expected):
        # Far less than the query takes, so that its own end cannot pass for a cancellation.
        wait_for(lambda: self.is_running() == expected, f"the query to {'start' if expected else 'end'}", seconds=120)
