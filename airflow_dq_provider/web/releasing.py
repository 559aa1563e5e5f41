"""The only requests that change anything: releasing a partition, and revoking that."""

from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Depends, HTTPException, Request
from pydantic import BaseModel, ConfigDict, Field

from airflow_dq_provider.integration.gates.resume import resume
from airflow_dq_provider.model.gate_state import PartitionState
from airflow_dq_provider.store.columns import NAME_LENGTH
from airflow_dq_provider.store.gate_states import lock_state
from airflow_dq_provider.store.releases import MAX_REASON_LENGTH, release_partition, revoke_release
from airflow_dq_provider.web.access import Visitor, refuse_cross_site, signed_in
from airflow_dq_provider.web.pages.partitions import fingerprint, may_release, parse_partition
from airflow_dq_provider.web.visit import PLAIN, Data, Id, Reading

router = APIRouter(prefix="/api/tables/{table_id}", dependencies=[Depends(refuse_cross_site)])
SignedIn = Annotated[Visitor, Depends(signed_in)]


class Change(BaseModel):
    model_config = ConfigDict(extra="forbid")

    partition: str = Field(max_length=NAME_LENGTH, pattern=PLAIN)
    reason: str = Field("", max_length=MAX_REASON_LENGTH, pattern=PLAIN)
    seen: str | None = None  # the state that the person decided on


class Release(Change):
    resume: bool = False


@router.post("/release")
def release(request: Request, visitor: SignedIn, table_id: Id, change: Release) -> Data:
    with request.app.state.store.write() as connection:
        state = _locked(connection, visitor, table_id, change)
        released = release_partition(connection, state.table, state.partition, by=visitor.name, reason=change.reason)
    return released.to_dict() | {"resumed": list(map(vars, resume(released))) if change.resume else []}


@router.post("/revoke")
def revoke(request: Request, visitor: SignedIn, table_id: Id, change: Change) -> Data:
    with request.app.state.store.write() as connection:
        state = _locked(connection, visitor, table_id, change)
        return revoke_release(connection, state.table, state.partition, by=visitor.name, reason=change.reason).to_dict()


def _locked(connection: sa.Connection, visitor: Visitor, table_id: str, change: Change) -> PartitionState:
    state = lock_state(connection, Reading(visitor, connection).table(table_id), parse_partition(change.partition))
    if not may_release(visitor, state):
        raise HTTPException(403, "This takes permission to edit task instances in every DAG that checks the partition.")
    if change.seen not in {None, fingerprint(state)}:
        raise HTTPException(409, "A gate has reported since this page was loaded. Reload it, and decide again.")
    return state
