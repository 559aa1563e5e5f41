"""`python -m launch MODULE ARGUMENTS` runs a module as `python -m` does, tuned for a short life of mostly imports."""

import atexit
import gc
import runpy
import sys
from importlib import import_module

# Tasks are forked from the scheduler, so what it has imported costs them nothing.
_FOR_TASKS = (
    "airflow.providers.common.sql.operators.sql",
    "airflow.providers.sqlite.hooks.sqlite",
    "airflow_dq_provider.api",
    "airflow_dq_provider.integration.gates.monitors",
    "airflow_dq_provider.integration.gates.task",
    "airflow_dq_provider.integration.gates.input_waits",
    "airflow_dq_provider.integration.listener.gates",
    "airflow_dq_provider.operators",
    "airflow_dq_provider.sensors",
    "alembic.command",
)

if __name__ == "__main__":
    # Imports make a million objects and little garbage, which the collector would search again and again.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    del sys.argv[0]
    if sys.argv[:2] == ["airflow", "scheduler"]:
        for name in ("airflow", *_FOR_TASKS):
            import_module(name)
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
