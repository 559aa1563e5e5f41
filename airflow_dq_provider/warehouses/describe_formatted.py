"""Reads the rows of DESCRIBE FORMATTED, in the layouts of Hive 2 to 4 and of Spark."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r"}
_NEXT_PROPERTY = re.compile(r", (?=[\w.:-]+=)")
_PROPERTY_LABELS = {"Table Parameters", "Partition Parameters", "Table Properties"}


class DescribedColumn(NamedTuple):
    name: str
    type: str
    comment: str


@dataclass
class Description:
    columns: list[DescribedColumn] = field(default_factory=list)  # with the partition columns, each once
    partition_columns: list[str] = field(default_factory=list)
    details: dict[str, str] = field(default_factory=dict)  # by label, without its colon: Owner, CreateTime, ...
    properties: dict[str, str] = field(default_factory=dict)

    @property
    def location(self) -> str:
        """The partition's, if a partition was described."""
        return self.details.get("Location", "")

    @property
    def comment(self) -> str:
        return self.details.get("Comment") or self.properties.get("comment", "")

    @property
    def is_view(self) -> bool:
        return (self.details.get("Table Type") or self.details.get("Type")) in {"VIRTUAL_VIEW", "VIEW"}


def parse_describe_formatted(rows: Iterable[Sequence[str | None]]) -> Description:
    found, columns = Description(), dict[str, DescribedColumn]()
    cells = [[(cell or "").strip() for cell in (*row, "", "")[:3]] for row in rows]
    is_hive = any(first == "Table Type:" or first == "Partition Value:" for first, _, _ in cells)
    section = label = ""
    for first, second, third in cells:
        if first == "# col_name":
            continue
        if first.startswith("# ") and not second:
            section = first
        elif section in {"", "# Partition Information"}:
            if first and second:
                columns.setdefault(first, DescribedColumn(first, second, _unescape(third) if is_hive else third))
                found.partition_columns += [first] if section else []
        elif section.startswith(("# Detailed", "# Storage", "# View")):
            if first:
                label = first.removesuffix(":")
                found.details.setdefault(label, second)
            if label in _PROPERTY_LABELS and second:
                found.properties |= _listed_properties(second) if first else {second: _unescape(third)}
    found.columns = list(columns.values())
    return found


def _listed_properties(text: str) -> dict[str, str]:
    pairs = (item.partition("=") for item in _NEXT_PROPERTY.split(text.removeprefix("[").removesuffix("]")))
    return {key: value for key, _, value in pairs if key}


def _unescape(text: str) -> str:
    units = _ESCAPE.sub(lambda m: chr(int(m[1][1:], 16)) if len(m[1]) > 1 else _ESCAPED.get(m[1], m[1]), text)
    # Java escapes an emoji as two halves.
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
