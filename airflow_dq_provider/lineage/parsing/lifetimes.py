"""Which tables a script later renames or drops."""

from bisect import bisect_right


class Lifetimes:
    def __init__(self) -> None:
        self._ends: dict[str, list[tuple[int, str | None]]] = {}
        self._last: dict[tuple[str, int], str | None] = {}

    def end(self, table: str, step: int, new_name: str | None) -> None:
        """At this step the table is renamed or, with no new name, dropped. Steps come in order."""
        self._ends.setdefault(table, []).append((step, new_name))

    def last_name(self, table: str, step: int) -> str | None:
        """What the table that has this name at this step is called in the end. None means that it is dropped."""
        name: str | None = table
        passed = []
        while name is not None:
            if (name, step) in self._last:
                name = self._last[name, step]
                break
            passed.append((name, step))
            ends = self._ends.get(name, [])
            index = bisect_right(ends, step, key=lambda end: end[0])
            if index == len(ends):
                break
            step, name = ends[index]
        self._last |= dict.fromkeys(passed, name)
        return name
