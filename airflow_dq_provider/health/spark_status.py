"""The stages that wrote each table, from Spark's status API."""

from collections import defaultdict
from typing import Any
from urllib.parse import quote

import requests
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from airflow_dq_provider.health.facts import Parallel
from airflow_dq_provider.lineage import parse_lineage
from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.warehouses.source import Source

_SECONDS = 60
_MOST_APPLICATIONS = 200


class _Reply(BaseModel, alias_generator=to_camel):
    pass


class _Attempt(_Reply):
    attempt_id: str | None = None


class _Application(_Reply):
    id: str
    attempts: list[_Attempt]


class _Quantiles(_Reply):
    executor_run_time: list[float]


class _Stage(_Reply):
    stage_id: int
    description: str = ""  # the statement, where the Thrift server or spark-sql ran it
    num_complete_tasks: int
    executor_run_time: float  # the sum over its tasks, in milliseconds
    task_metrics_distributions: _Quantiles | None = None


def stages_by_table(address: str, source: Source) -> dict[Table, list[Parallel]]:
    """Return the parallel stages of the last statement that wrote each table. Raises CheckError."""
    found: dict[Table, list[Parallel]] = {}
    applications = _get(address, "applications", _Application, limit=_MOST_APPLICATIONS)
    for application in reversed(applications):  # they come newest first
        parts = [application.id, *(attempt.attempt_id for attempt in application.attempts[:1])]
        path = "/".join(quote(part, safe="") for part in parts if part)
        stages = _get(
            address, f"applications/{path}/stages", _Stage, status="complete", withSummaries="true", quantiles=1
        )
        statements: dict[str, list[_Stage]] = defaultdict(list)
        for stage in sorted(stages, key=lambda stage: stage.stage_id):
            statements[stage.description].append(stage)
        for sql, its_stages in sorted(statements.items(), key=lambda item: item[1][-1].stage_id):
            for name in parse_lineage(sql, dialect="spark").writes:
                found[source.identify(name)] = [work for stage in its_stages if (work := _parallel(stage))]
    return found


def _parallel(stage: _Stage) -> Parallel | None:
    tasks, quantiles = stage.num_complete_tasks, stage.task_metrics_distributions
    if tasks < 2 or not (quantiles and quantiles.executor_run_time):
        return None
    mean, slowest = stage.executor_run_time / tasks, max(quantiles.executor_run_time)
    return Parallel(f"Spark stage {stage.stage_id}", tasks, mean / 1000, slowest / 1000)


def _get(address: str, path: str, model: Any, **parameters: Any) -> list[Any]:
    try:
        reply = requests.get(f"{address.rstrip('/')}/api/v1/{path}", params=parameters, timeout=_SECONDS)
        reply.raise_for_status()
        return TypeAdapter(list[model]).validate_json(reply.content)
    except requests.HTTPError:
        cause = f"it answered {reply.status_code}"
    except requests.RequestException:
        cause = "it cannot be reached"
    except ValidationError:
        cause = "its answer is not Spark's"
    raise CheckError(f"Spark's status API at {address} was not read: {cause}")
