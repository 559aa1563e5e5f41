"""A session on HiveServer2 or on Spark's Thrift server, through PyHive."""

import logging
import re
import socket
from contextlib import closing
from datetime import date, datetime, tzinfo
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pyhive import exc
from TCLIService import ttypes

from airflow_dq_provider.model.errors import CheckError, WarehouseUnavailableError
from airflow_dq_provider.warehouses.session import Row, Session, fetch, keep_alive
from airflow_dq_provider.warehouses.source import Purpose
from airflow_dq_provider.warehouses.statements import require_reading

# Statements run in the background, so no answer should take this long. Hive compiles before it answers, though.
SILENCE_SECONDS = 600
_FIRST_PAUSE, _LONGEST_PAUSE = 0.002, 0.5
_STATE = ttypes.TOperationState
_UNDER_WAY = {_STATE.INITIALIZED_STATE, _STATE.PENDING_STATE, _STATE.RUNNING_STATE}
_OFFSET = re.compile(r"(?:GMT|UTC?)?([+-])(\d\d?):?(\d\d)?")

# Thrift logs a traceback for each error that it also raises.
logging.getLogger("thrift").addHandler(logging.NullHandler())


class ThriftSession(Session):
    _expands_variables = False
    _operation: Any = None

    @property
    def caches_files(self) -> bool:
        return self.dialect == "spark"

    def prepare(self) -> None:
        if (line := self._socket()) is not None:
            line.settimeout(SILENCE_SECONDS)
            keep_alive(line)
        self.dialect = self._server_dialect()
        if self.dialect == "spark" and self._setting("spark.sql.hive.thriftServer.singleSession") == "true":
            raise CheckError(
                "Spark runs with spark.sql.hive.thriftServer.singleSession, "
                "so checks would share their settings and their lists of files with every other client"
            )
        variable = "spark.sql.variable.substitute" if self.dialect == "spark" else "hive.variable.substitute"
        for flag in self.purpose.flags:
            self.execute(flag)
        self._expands_variables = not self._switch_off(variable)
        if self.dialect == "hive" and not self._switch_off("hive.compute.query.using.stats"):
            raise CheckError("Hive would answer from statistics: let hive.compute.query.using.stats be set to false")

    def query(self, sql: str, max_rows: int | None) -> list[Row]:
        require_reading(sql, self.dialect)
        with closing(self.connection.cursor()) as cursor:
            self._run(cursor, sql)
            rows, types = fetch(cursor, max_rows), [column[1] for column in cursor.description]
        return [tuple(map(self._typed, row, types)) for row in rows]

    def execute(self, sql: str) -> None:
        with closing(self.connection.cursor()) as cursor:
            self._run(cursor, sql)

    def interrupt(self) -> None:
        # This connection may be lost, or held by a poll. A load balancer could send the other one to another
        # server, so the thread that polls cancels too.
        operation, self._operation = self._operation, None
        if operation:
            with closing(self.source.connect(Purpose())) as other:
                other.client.CancelOperation(ttypes.TCancelOperationReq(operation))

    def close(self) -> None:
        try:
            self.connection.close()
        finally:
            self.connection._transport.close()

    def _run(self, cursor: Any, sql: str) -> None:
        if self._expands_variables and "${" in sql:
            raise CheckError("the server would replace ${...} in the SQL, and does not let that be switched off")
        cursor.execute(sql, async_=True)
        self._operation, pause = cursor._operationHandle, _FIRST_PAUSE
        while (status := cursor.poll(get_progress_update=False)).operationState in _UNDER_WAY:
            if self.stopped.wait(pause):
                cursor.cancel()
                raise WarehouseUnavailableError("the query was cancelled")
            pause = min(1.3 * pause, _LONGEST_PAUSE)
        self._operation = None
        if status.operationState == _STATE.ERROR_STATE:
            raise exc.OperationalError(status)
        if status.operationState != _STATE.FINISHED_STATE:
            state = _STATE._VALUES_TO_NAMES.get(status.operationState, "unknown").removesuffix("_STATE")
            raise WarehouseUnavailableError(f"the server ended the query ({state.lower()})")

    def _server_dialect(self) -> str:
        request = ttypes.TGetInfoReq(self.connection.sessionHandle, ttypes.TGetInfoType.CLI_DBMS_NAME)
        product = (self.connection.client.GetInfo(request).infoValue.stringValue or "").lower()
        return "spark" if "spark" in product else "hive" if "hive" in product else self.source.dialect

    def _switch_off(self, key: str) -> bool:
        """A server with authorization lets only some settings be changed."""
        try:
            with closing(self.connection.cursor()) as cursor:
                cursor.execute(f"SET {key}=false")
        except exc.OperationalError:
            return self._setting(key) == "false"
        return True

    def _setting(self, key: str) -> str:
        with closing(self.connection.cursor()) as cursor:
            cursor.execute(f"SET {key}")
            # Hive answers `key=value`, and Spark in two columns.
            return str(cursor.fetchone()[-1]).removeprefix(f"{key}=")

    def _typed(self, value: Any, type_name: str) -> Any:
        if value is not None and type_name == "DATE_TYPE":
            return date.fromisoformat(value)
        if isinstance(value, datetime) and self.dialect == "spark":
            return value.replace(tzinfo=self._zone)
        return value

    @cached_property
    def _zone(self) -> tzinfo | None:
        """The zone in which Spark writes instants."""
        name = self._setting("spark.sql.session.timeZone")
        if offset := _OFFSET.fullmatch(name):
            return datetime.strptime(f"{offset[1]}{offset[2]:0>2}{offset[3] or '00'}", "%z").tzinfo
        try:
            return ZoneInfo("UTC" if name == "Z" else name)
        except (ZoneInfoNotFoundError, ValueError):
            raise CheckError(f"Spark's time zone '{name}' is unknown: give it a name such as Asia/Shanghai") from None

    def _socket(self) -> socket.socket | None:
        # PyHive has no option for a time-out. Its transport wraps the socket, under a name that depends on SASL.
        layers = vars(self.connection._transport).values()
        return next((layer.handle for layer in layers if isinstance(getattr(layer, "handle", 0), socket.socket)), None)
