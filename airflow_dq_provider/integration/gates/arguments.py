"""The operators' keyword arguments, for editors and type checkers."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, Literal, TypedDict

from airflow.sdk import XComArg

Templated = str | XComArg
Names = str | Sequence[str] | XComArg
Scalar = str | int | float | Decimal | date | XComArg


class TaskArguments(TypedDict, total=False):
    """Those of Airflow's BaseOperator."""

    task_id: str
    allow_nested_operators: bool
    dag: Any
    default_args: dict[str, Any] | None
    depends_on_past: bool
    do_xcom_push: bool
    doc: str | None
    doc_json: str | None
    doc_md: str | None
    doc_rst: str | None
    doc_yaml: str | None
    email: str | Sequence[str] | None
    email_on_failure: bool
    email_on_retry: bool
    end_date: datetime | None
    execution_timeout: timedelta | None
    executor: str | None
    executor_config: dict[str, Any] | None
    ignore_first_depends_on_past: bool
    inlets: Any
    logger_name: str | None
    map_index_template: str | None
    max_active_tis_per_dag: int | None
    max_active_tis_per_dagrun: int | None
    max_retry_delay: timedelta | float | None
    multiple_outputs: bool
    on_execute_callback: Any
    on_failure_callback: Any
    on_retry_callback: Any
    on_skipped_callback: Any
    on_success_callback: Any
    outlets: Any
    owner: str
    params: Any
    pool: str | None
    pool_slots: int
    post_execute: Any
    pre_execute: Any
    priority_weight: int
    queue: str
    render_template_as_native_obj: bool | None
    resources: dict[str, Any] | None
    retries: int | None
    retry_delay: timedelta | float
    retry_exponential_backoff: float
    retry_policy: Any
    run_as_user: str | None
    start_date: datetime | None
    task_display_name: str | None
    task_group: Any
    trigger_rule: str
    wait_for_downstream: bool
    wait_for_past_depends_before_skipping: bool
    weight_rule: Any


class MonitorArguments(TaskArguments, total=False):
    """A monitor's keys, and `at`."""

    table: Templated
    conn_id: Templated
    dialect: str
    partition: Templated
    where: Templated
    timezone: str
    on_empty: Literal["error", "pass"]
    block_on: Sequence[str]
    timeout: str | timedelta
    publish: bool
    notify: Sequence[Mapping[str, Any]]
    at: Templated | datetime


class RuleArguments(MonitorArguments, total=False):
    """And the keys of every rule."""

    name: str
    description: str
    strength: Literal["strong", "weak"]
    expect: Templated
    orange: Templated
    red: Templated
    baseline: Names
    group_by: Names
    flags: Names
    keep_rows: bool
    keep_days: int
    keep_in: str


class OtherTable(TypedDict, total=False):
    """What `CrossTableDiffOperator` compares with."""

    table: Templated
    conn_id: Templated
    partition: Templated
    where: Templated
    keys: Names
    columns: Names
