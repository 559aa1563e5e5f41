"""How a baseline is spelt."""

import re
from dataclasses import dataclass
from typing import Literal

from airflow_dq_provider.model.errors import nearest_spelling

BaselineKind = Literal["days", "hours", "mean", "month_start", "previous"]

_SPELLINGS: dict[BaselineKind, str] = {
    "days": "{}d",
    "hours": "{}h",
    "mean": "mean_{}d",
    "month_start": "month_start",
    "previous": "previous",
}
_HIGHEST_COUNT = {"days": 3660, "hours": 8784, "mean": 366}


@dataclass(frozen=True)
class Baseline:
    kind: BaselineKind
    count: int = 1

    @classmethod
    def parse(cls, text: str) -> "Baseline":
        """Raises ValueError."""
        for kind, spelling in _SPELLINGS.items():
            if match := re.fullmatch(spelling.format("([0-9]{1,9})"), text.strip().lower()):
                count, highest = int(match[1]) if match.groups() else 1, _HIGHEST_COUNT.get(kind, 1)
                if not 1 <= count <= highest:
                    raise ValueError(f"the number in '{text}' must be from 1 to {highest:,}")
                return cls(kind, count)
        examples = [spelling.format(7) for spelling in _SPELLINGS.values()]
        hint = nearest_spelling(text[:40], examples)
        raise ValueError(f"'{text[:40]}' is not a baseline such as {', '.join(examples)}{hint}")

    def __str__(self) -> str:
        return _SPELLINGS[self.kind].format(self.count)
