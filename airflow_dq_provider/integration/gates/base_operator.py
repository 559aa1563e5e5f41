"""What the seven operators share. Every DAG file imports this, so the core is imported only where it is used."""

import threading
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseOperator
from airflow.sdk.exceptions import AirflowException, AirflowFailException

from airflow_dq_provider.integration.gates.asset import listed, quality_asset
from airflow_dq_provider.integration.gates.scheduled_time import read_time
from airflow_dq_provider.integration.gates.templates import SQL_KEYS, is_templated, render_sql
from airflow_dq_provider.integration.web_link import ResultLink
from airflow_dq_provider.model.errors import DataQualityError, UsageError

if TYPE_CHECKING:
    import jinja2
    from airflow.sdk import Context
    from airflow.sdk.definitions.mappedoperator import OperatorPartial

    from airflow_dq_provider.rules.monitor import Monitor

_RETRIES = 2
_TEMPLATED_KEYS = ("conn_id", "table", "partition", "where")


class GateOperator(BaseOperator):
    """A task that runs monitors, and fails when they block."""

    template_fields = (*_TEMPLATED_KEYS, "at", "rules")
    template_fields_renderers = {"where": "sql", "rules": "json"}  # noqa: RUF012
    ui_color = "#d9f2e3"
    operator_extra_links = (ResultLink(),)

    def __init__(
        self,
        *,
        rules: Any,
        table: Any = None,
        conn_id: Any = None,
        dialect: str | None = None,
        partition: Any = None,
        where: Any = None,
        timezone: str | None = None,
        on_empty: str | None = None,
        block_on: Iterable[str] | None = None,
        timeout: str | timedelta | float | None = None,
        publish: bool | None = None,
        notify: Iterable[Mapping[str, Any]] | None = None,
        at: Any = None,
        retries: int | None = _RETRIES,
        **kwargs: Any,
    ) -> None:
        super().__init__(retries=retries, **kwargs)
        self.rules = fspath(rules) if isinstance(rules, PathLike) else rules
        self.conn_id, self.table, self.partition, self.where, self.at = conn_id, table, partition, where, at
        self.monitor_options = given(
            dialect=dialect,
            timezone=timezone,
            on_empty=on_empty,
            block_on=block_on,
            # A number comes from `default_args`, in the seconds that sensors take.
            timeout=timedelta(seconds=timeout) if isinstance(timeout, int | float) else timeout,
            publish=publish,
            notify=notify,
        )
        self._stop: Callable[[], None] | None = None
        # An instance of a mapped task is made when it runs, and validated then.
        if not getattr(self, "_BaseOperator__from_mapped", False):
            try:
                self._validate()
                self.outlets = [*self.outlets, *self._assets_to_add()]
            except UsageError as error:
                raise UsageError(f"task '{self.task_id}': {error}") from None

    @classmethod
    def partial(cls, **kwargs: Any) -> "OperatorPartial":
        from airflow.sdk.bases.operator import partial

        task = partial(cls, **kwargs)
        dag, shared = task.kwargs.get("dag"), task.kwargs
        defaults = [owner.default_args for owner in (dag, shared.get("task_group")) if owner]
        written = ChainMap(kwargs, kwargs.get("default_args") or {}, *reversed(defaults))
        # Older Airflow does not take a mapped task's defaults from `__init__`.
        shared["retries"] = written.get("retries", _RETRIES)
        keys = given(**{key: written.get(key) for key in ("conn_id", "table", "publish")})
        outlets = listed(shared.get("outlets"))
        rules = fspath(written["rules"]) if isinstance(written.get("rules"), PathLike) else written.get("rules")
        shared["outlets"] = [*outlets, *_assets(keys, rules, _folder_of(dag), outlets)]
        return task

    @property
    def dag_folder(self) -> Path | None:
        return _folder_of(self.get_dag())

    def monitor_keys(self) -> dict[str, Any]:
        """The monitor's keys that were given as arguments."""
        return given(**{key: getattr(self, key) for key in _TEMPLATED_KEYS}) | self.monitor_options

    def monitors(self) -> "list[Monitor]":
        """Load the rules. The arguments have to be rendered by now."""
        from airflow_dq_provider.integration.gates.monitors import monitors_of

        return self.own(monitors_of(self.monitor_keys(), self.rules, self.dag_folder))

    def own(self, monitors: "list[Monitor]") -> "list[Monitor]":
        """Those of a rule file's monitors that this gate runs."""
        return monitors

    def execute(self, context: "Context") -> dict[str, Any]:
        from airflow_dq_provider.api import open_warehouses
        from airflow_dq_provider.integration.gates.task import run_task

        stopped = threading.Event()
        try:
            with open_warehouses() as warehouses:

                def stop() -> None:
                    stopped.set()
                    warehouses.cancel()

                self._stop = stop
                return run_task(self, context, warehouses, stopped)
        except DataQualityError as error:
            raise task_failure(error) from None
        finally:
            self._stop = None

    def on_kill(self) -> None:
        if self._stop:
            self._stop()

    def _assets_to_add(self) -> list[Any]:
        return _assets(self.monitor_keys(), self.rules, self.dag_folder, self.outlets)

    def _validate(self) -> None:
        from airflow_dq_provider.integration.gates.monitors import validate

        validate(self.monitor_keys(), self.rules)
        if not (self.at is None or isinstance(self.at, datetime) or is_templated(self.at)):
            read_time(self.at, "at")

    def _do_render_template_fields(
        self,
        parent: Any,
        template_fields: Iterable[str],
        context: "Context",
        jinja_env: "jinja2.Environment",
        seen_oids: set[int],
    ) -> None:
        import jinja2

        def render(key: str, value: Any) -> Any:
            if id(value) in seen_oids or not is_templated(value):
                return value
            if isinstance(value, Mapping):
                rendered = {name: render(name, item) for name, item in value.items()}
                return {name: item for name, item in rendered.items() if name != "where" or item is not None}
            if isinstance(value, list | tuple):
                return [render(key, item) for item in value]
            if isinstance(value, str) and key in SQL_KEYS:
                result = render_sql(value, context, jinja_env).strip() or None
            elif callable(value):
                result = value(context=context, jinja_env=jinja_env)
            else:
                result = self.render_template(value, context, jinja_env, seen_oids)
            if result is None and key not in {"where", "flags"}:
                # Left out, a partition would mean the whole table, and a threshold its default.
                raise UsageError(f"{key} was rendered as nothing")
            return result

        if parent is not self:
            return super()._do_render_template_fields(parent, template_fields, context, jinja_env, seen_oids)
        try:
            for field in template_fields:
                setattr(self, field, render(field, getattr(self, field)))
        except UsageError as error:
            raise task_failure(error) from None
        except jinja2.TemplateNotFound as error:
            raise AirflowFailException(f"{error.name} is not beside the DAG or in its template_searchpath") from None
        except jinja2.TemplateError as error:
            raise AirflowFailException(f"the Jinja in {field} cannot be rendered: {error}") from None
        return None


def is_gate(task: Any) -> bool:
    """Whether a task of a DAG, mapped or not, is a gate."""
    return issubclass(task.operator_class, GateOperator)


def given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def task_failure(error: DataQualityError) -> Exception:
    """Bad rules or settings fail the task at once. Anything else may be retried."""
    return (AirflowFailException if isinstance(error, UsageError) else AirflowException)(str(error))


def _folder_of(dag: Any) -> Path | None:
    return Path(dag.fileloc).parent if dag and dag.fileloc else None


def _assets(keys: Mapping[str, Any], rules: Any, dag_folder: Path | None, outlets: Iterable[Any]) -> list[Any]:
    """The outlets to add for publishing."""
    if isinstance(rules, str) and not is_templated(rules):
        from airflow_dq_provider.integration.gates.monitors import publishing_monitors

        places = [
            {"conn_id": monitor.conn_id, "table": monitor.table, **keys}
            for monitor in publishing_monitors(keys, rules, dag_folder)
        ]
    else:
        places = [dict(keys)] if keys.get("publish") else []
    names = dict.fromkeys((place.get("conn_id"), place.get("table")) for place in places)
    if not all(isinstance(part, str) and not is_templated(part) for name in names for part in name):
        raise UsageError("publish needs conn_id and table as plain text, without Jinja, because they name the asset")
    assets = [quality_asset(str(conn_id), str(table)) for conn_id, table in names]
    return [asset for asset in assets if asset not in outlets]
