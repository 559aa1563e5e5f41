"""Who is asking and what they may do, as Airflow's auth manager decides it."""

from collections.abc import Callable
from dataclasses import dataclass

import sqlalchemy as sa
from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
from airflow.api_fastapi.core_api.security import GetUserDep
from airflow.models.dag import DagModel
from airflow.utils.session import create_session
from fastapi import HTTPException, Request

WRITE_HEADER = "X-Data-Quality-Request"
# No DAG can have this id, so only a permission on all DAGs covers it.
_ANY_DAG = "*"


@dataclass(frozen=True)
class Visitor:
    name: str
    readable: frozenset[str] | None  # None is every DAG, deleted ones too
    may_edit: Callable[[str | None], bool]  # a DAG's task instances, or with None those of every DAG

    def may_read(self, dag_id: str | None) -> bool:
        return self.readable is None or not dag_id or dag_id in self.readable


def signed_in(user: GetUserDep) -> Visitor:
    manager = get_auth_manager()
    permitted = manager.get_authorized_dag_ids(user=user)
    with create_session() as session:
        reads_known = permitted.issuperset(session.scalars(sa.select(DagModel.dag_id)))
    reads_all = reads_known and manager.is_authorized_dag(method="GET", details=DagDetails(id=_ANY_DAG), user=user)
    if not (reads_all or permitted):
        raise HTTPException(403, "These pages need permission to read at least one DAG.")

    def may_edit(dag_id: str | None) -> bool:
        details = DagDetails(id=dag_id, team_name=DagModel.get_team_name(dag_id)) if dag_id else DagDetails(id=_ANY_DAG)
        return (reads_all or dag_id in permitted) and manager.is_authorized_dag(
            method="PUT", access_entity=DagAccessEntity.TASK_INSTANCE, details=details, user=user
        )

    return Visitor(user.get_name(), None if reads_all else frozenset(permitted), may_edit)


def refuse_cross_site(request: Request) -> None:
    """Airflow accepts its cookie from anywhere. Another site cannot set a header, unless CORS lets it."""
    has_header = WRITE_HEADER in request.headers or request.headers.get("Authorization", "").lower().startswith(
        "bearer "
    )
    if not has_header or request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
        raise HTTPException(403, f"A change must come from these pages, or carry a bearer token or {WRITE_HEADER}.")
