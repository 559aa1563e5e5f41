"""What every page starts from: the visitor, a connection to the store, and the request's common parameters."""

from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import sqlalchemy as sa
from fastapi import Depends, HTTPException, Path, Query, Request

from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.browsing import Readable, tables_by_id
from airflow_dq_provider.store.columns import NAME_LENGTH
from airflow_dq_provider.web.access import Visitor, signed_in

Data = dict[str, Any]
Item = TypeVar("Item")
# PostgreSQL cannot be asked about text that holds NUL.
PLAIN = r"^[^\x00]*$"
Text = Annotated[str, Query(max_length=NAME_LENGTH, pattern=PLAIN)]
Id = Annotated[str, Path(max_length=NAME_LENGTH, pattern=PLAIN)]
PageNumber = Annotated[int, Query(ge=1, le=100_000)]


@dataclass(frozen=True)
class Reading:
    visitor: Visitor
    connection: sa.Connection

    @property
    def readable(self) -> Readable:
        return self.visitor.readable

    def table(self, table_id: str) -> Table:
        if table := tables_by_id(self.connection, [table_id]).get(table_id):
            return table
        raise HTTPException(404, "The store knows no such table.")


async def take_turn(request: Request) -> AsyncIterator[None]:
    """Requests wait here, and not on the store's pool in the threads that Airflow's own API needs too."""
    async with request.app.state.turns:
        yield


def _reading(request: Request, visitor: Annotated[Visitor, Depends(signed_in)]) -> Iterator[Reading]:
    with request.app.state.store.read() as connection:
        yield Reading(visitor, connection)


Visit = Annotated[Reading, Depends(_reading)]


@dataclass(frozen=True)
class Page:
    number: int
    size: int = 50

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size

    def of(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.offset : self.offset + self.size]

    def describe(self, total: int | None = None, *, has_next: bool = False) -> Data:
        """`total` is None where counting would cost more than the page."""
        more = has_next if total is None else total > self.offset + self.size
        return {"page": self.number, "size": self.size, "total": total, "has_next": more}


def table_data(table: Table) -> Data:
    return {"table_id": table.id, "table": str(table), "warehouse": table.warehouse}
