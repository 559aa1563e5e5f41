"""What a sensor waits for. The task and the triggerer look at it in the same way."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import closing
from dataclasses import astuple, dataclass
from datetime import datetime
from typing import Any, Self

from airflow.triggers.base import BaseTrigger, TriggerEvent

from airflow_dq_provider.integration.gates.store import open_shared_store
from airflow_dq_provider.model.errors import StoreError, UsageError
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.report_text import printable
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.clearance import Clearance, load_clearance


@dataclass(frozen=True)
class Wait:
    table: Table
    partition: Partition
    since: datetime | None = None
    only_blocks: bool = False  # pending or unchecked is good enough

    def to_json(self) -> dict[str, Any]:
        since = self.since and self.since.isoformat()
        place = {"table": list(astuple(self.table)), "partition": str(self.partition)}
        return place | {"since": since, "only_blocks": self.only_blocks}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        since = datetime.fromisoformat(values["since"]) if values["since"] else None
        return cls(Table(*values["table"]), Partition.parse(values["partition"]), since, values["only_blocks"])


def look(waits: Sequence[Wait]) -> Clearance:
    """All have to be clear. A store that is down clears nothing."""
    try:
        with closing(open_shared_store()) as store, store.read() as connection:
            found = [load_clearance(connection, wait.table, wait.partition, wait.since) for wait in waits]
    except StoreError as error:
        return Clearance(False, False, str(error))
    found = [one for wait, one in zip(waits, found, strict=True) if one.is_blocked or not wait.only_blocks]
    holding = [clearance for clearance in found if not clearance.is_clear]
    reasons = dict.fromkeys(clearance.reason for clearance in holding or found)
    reason = printable(". ".join(reasons)) or "nothing upstream is blocked"
    return Clearance(not holding, any(clearance.is_blocked for clearance in holding), reason)


class QualityGateTrigger(BaseTrigger):
    """Fires when the partitions are clear or, with `fails_on_block`, when one is blocked."""

    def __init__(self, waits: list[dict[str, Any]], poke_interval: float, fails_on_block: bool) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.waits, self.poke_interval, self.fails_on_block = waits, poke_interval, fails_on_block

    def serialize(self) -> tuple[str, dict[str, Any]]:
        arguments = {"waits": self.waits, "poke_interval": self.poke_interval, "fails_on_block": self.fails_on_block}
        return f"{__name__}.{type(self).__name__}", arguments

    async def run(self) -> AsyncIterator[TriggerEvent]:
        try:
            payload = {"reason": await self._wait()}
        except UsageError as error:
            payload = {"error": str(error)}
        yield TriggerEvent(payload)  # type: ignore[no-untyped-call]

    async def _wait(self) -> str:
        waits, told = [Wait.from_json(wait) for wait in self.waits], None
        while True:
            clearance = await asyncio.to_thread(look, waits)
            if clearance.is_clear or (clearance.is_blocked and self.fails_on_block):
                return clearance.reason
            if clearance.reason != told:
                self.log.info("Waiting: %s", clearance.reason)
                told = clearance.reason
            await asyncio.sleep(self.poke_interval)
