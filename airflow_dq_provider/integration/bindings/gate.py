"""The gate that a binding adds."""

import inspect
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow_dq_provider import settings
from airflow_dq_provider.integration.bindings.events import take_over_events
from airflow_dq_provider.integration.gates.base_operator import GateOperator
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.rules.files import may_publish

if TYPE_CHECKING:
    from airflow.sdk import Context

# A DAG's `default_args` were written for other tasks. They may say where the gate runs and who hears of its failure,
# but not what it checks or whether it runs.
_NOT_INHERITED: dict[str, Any] = {
    **{name: None for name, one in inspect.signature(GateOperator.__init__).parameters.items() if one.default is None},
    **dict.fromkeys(["pre_execute", "post_execute", "inlets", "map_index_template"]),
    **dict.fromkeys(["depends_on_past", "wait_for_downstream", "multiple_outputs"], False),
    "do_xcom_push": True,
}


class BoundGate(GateOperator):
    """Runs a rule file of the rules folder, and then emits the assets that were its producer's."""

    def __init__(self, *, moved_assets: Sequence[Any], **kwargs: Any) -> None:
        kwargs.update(_NOT_INHERITED, outlets=list(moved_assets))
        super().__init__(**kwargs)
        self.moved_assets = moved_assets

    @property
    def dag_folder(self) -> Path | None:
        """A file beside the DAG must not stand in for a missing one."""
        return None

    def execute(self, context: "Context") -> dict[str, Any]:
        report = super().execute(context)
        if self.moved_assets:
            take_over_events(context, self.upstream_task_ids, self.moved_assets)
        return report

    def _assets_to_add(self) -> list[Any]:
        # Asked first, since importing the checks would take longer than all the rest.
        if (folder := settings.rules_folder()) and may_publish(folder / self.rules, folder):
            with suppress(UsageError):  # the gate reports it when it runs
                return super()._assets_to_add()
        return []

    def _validate(self) -> None:
        """Its only argument is a path."""
