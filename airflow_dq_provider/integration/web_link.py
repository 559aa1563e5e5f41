"""The link from a gate task to its result."""

from typing import TYPE_CHECKING
from urllib.parse import urljoin, urlsplit

from airflow.sdk import BaseOperator, BaseOperatorLink
from airflow.sdk.configuration import conf

from airflow_dq_provider.web.addresses import ROUTE, frames_any_page, with_query

if TYPE_CHECKING:
    from airflow.sdk.types import TaskInstanceKey


class ResultLink(BaseOperatorLink):
    """Names the task and not a report, so it also works for a task that failed before it stored one."""

    name = "Data quality result"

    def get_link(self, operator: BaseOperator, *, ti_key: "TaskInstanceKey") -> str:
        base_url = (conf.get("api", "base_url", fallback="") or "").rstrip("/")
        page = with_query(
            f"{urlsplit(base_url).path}/{ROUTE}/task",
            dag_id=ti_key.dag_id,
            run_id=ti_key.run_id,
            task_id=ti_key.task_id,
            map_index=ti_key.map_index,
        )
        return f"{base_url}/plugin/{ROUTE}{page}" if frames_any_page() else urljoin(base_url, page)
