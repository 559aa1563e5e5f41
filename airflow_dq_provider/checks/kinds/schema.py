"""schema."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator
from sqlglot import exp
from sqlglot.errors import SqlglotError

from airflow_dq_provider.checks.check import Check, Reading
from airflow_dq_provider.checks.metrics import Metric
from airflow_dq_provider.checks.scope import Scope
from airflow_dq_provider.model.values import counted
from airflow_dq_provider.rules.fields import Text

_NAMED_CHANGES = 10
_LONGEST_PARSED_TYPE = 60  # sqlglot's parser stalls on deeply nested ones


def _as_types_by_name(columns: Any) -> Any:
    """Take `[a, b]` and `[{a: int}, b]` as well as `{a: int}`."""
    entries = [columns] if isinstance(columns, str) else columns
    if not isinstance(entries, list | tuple):
        return columns
    return {
        name: kind
        for entry in entries
        for name, kind in (entry if isinstance(entry, Mapping) else {entry: None}).items()
    }


_Listed = Text | list[Text | dict[str, Text]] | dict[str, Text | None]
TypesByName = Annotated[dict[Text, Text | None], BeforeValidator(_as_types_by_name, json_schema_input_type=_Listed)]


class Schema(Check):
    """Columns that are missing, extra or of another type."""

    default_expect: ClassVar[str | None] = "value = 0"
    needs_rows: ClassVar[bool] = False
    reads_rows: ClassVar[bool] = False

    columns: TypesByName | None = Field(
        default=None, min_length=1, description="Names, or names with types. Default: those of the last accepted run."
    )

    @model_validator(mode="after")
    def _refuse_history(self) -> Self:
        if self.remembers() and self.needs_history:
            raise ValueError("schema without 'columns' compares with its last accepted run: use a condition on value")
        return self

    def metrics(self, scope: Scope) -> dict[str, Metric]:
        return {}

    def read(self, values: Mapping[str, Any], scope: Scope) -> Reading:
        found = {column.name.lower(): column.type for column in scope.info.columns}
        memory = found if self.remembers() else None
        reference = self.columns or scope.accepted
        if reference is None:
            return Reading(None, None, memory=memory)
        wanted = {name.lower(): kind for name, kind in reference.items()}
        changes = {
            "missing": [name for name in wanted if name not in found],
            "extra": [name for name in found if name not in wanted],
            "retyped": [
                f"{name} from {kind} to {found[name]}"
                for name, kind in wanted.items()
                if kind and name in found and not self._is_same_type(kind, found[name], scope.sql.name)
            ],
        }
        return Reading(sum(map(len, changes.values())), None, details=changes, memory=memory)

    def describe(self, reading: Reading) -> str:
        if reading.value is None:
            return "the columns are noted for the next run"
        changes = [f"{kind} {name}" for kind, names in reading.details.items() for name in names]
        listed = ", ".join(changes[:_NAMED_CHANGES]) + (", …" if len(changes) > _NAMED_CHANGES else "")
        return f"{counted(reading.value, 'column')} changed" + (f": {listed}" if changes else "")

    def checked_columns(self) -> tuple[str, ...]:
        return ()

    def can_measure_the_past(self) -> bool:
        return False

    def remembers(self) -> bool:
        return self.columns is None

    def _is_same_type(self, wanted: str, found: str, dialect: str) -> bool:
        """A declared type may be any synonym, and may leave out its length or precision."""
        if wanted.lower() == found or self.remembers():
            return wanted.lower() == found
        if len(wanted) > _LONGEST_PARSED_TYPE:
            return "".join(wanted.lower().split()) == "".join(found.split())
        try:
            declared, actual = (exp.DataType.build(text, dialect=dialect) for text in (wanted, found))
        except (SqlglotError, ValueError):
            return False
        if declared.is_type("boolean") and dialect == "mysql":
            return found == "tinyint(1)"
        if declared.is_type("decimal") and len(declared.expressions) == 1:
            return (
                self._is_same_type(f"decimal({declared.expressions[0].name}, 0)", found, dialect) or declared == actual
            )
        # An integer's length is only how wide to print it.
        has_length = declared.expressions and not declared.is_type(*exp.DataType.INTEGER_TYPES)
        return declared == actual if has_length else declared.this == actual.this
