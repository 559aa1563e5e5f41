"""Places a lineage graph: a column for each layer, with data flowing from left to right."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from statistics import fmean

from airflow_dq_provider.web.visit import Data

WIDTH, HEAD, ROW = 212, 44, 20
_MARGIN, _GAP, _LAYER_GAP, _OPEN_LAYER_GAP, _NOTE = 12, 10, 56, 130, 30
_MOST_COLUMNS, _MOST_CENTRE_COLUMNS = 12, 40
_LABEL_LENGTH = 27


@dataclass
class Box:
    node: Data
    columns: Sequence[str]
    more_columns: int
    x: float = 0
    y: float = 0

    @property
    def height(self) -> int:
        rows = len(self.columns) + bool(self.more_columns)
        return HEAD + (rows * ROW + 8 if rows else 0)

    @property
    def title(self) -> str:
        return shorten(self.node["table"], _LABEL_LENGTH - 2)

    @property
    def rows(self) -> list[tuple[str, str, float]]:
        """Each column with its label, and its middle's distance from the top of the box."""
        return [(column, shorten(column, _LABEL_LENGTH), self.offset(column)) for column in self.columns]

    def offset(self, column: str | None) -> float:
        """A column that is not listed is on the line that counts the rest."""
        if column is None:
            return HEAD / 2
        row = self.columns.index(column) if column in self.columns else len(self.columns)
        return HEAD + 4 + ROW * (row + 0.5)


@dataclass
class Drawing:
    width: float = 0
    height: float = 0
    box_width: int = WIDTH
    boxes: list[Box] = field(default_factory=list)
    curves: dict[str, Data] = field(default_factory=dict)  # a path, and a link that takes it
    notes: list[tuple[float, float, Data]] = field(default_factory=list)  # for the tables left out of a layer


def lay_out(nodes: Sequence[Data], links: Sequence[Data], left_out: Sequence[Data]) -> Drawing:
    boxes = {node["id"]: _box(node) for node in nodes}
    notes = {entry["layer"]: entry for entry in left_out}
    layers: dict[int, list[Box]] = {layer: [] for layer in sorted({*notes, *(node["layer"] for node in nodes)})}
    for box in boxes.values():
        layers[box.node["layer"]].append(box)
    heights = {layer: sum(box.height + _GAP for box in its) + _NOTE * (layer in notes) for layer, its in layers.items()}
    pitch = WIDTH + (_OPEN_LAYER_GAP if any(box.columns for box in boxes.values()) else _LAYER_GAP)
    side = _MARGIN + _LAYER_GAP / 2
    drawing = Drawing(2 * side + WIDTH + pitch * (len(layers) - 1), 2 * _MARGIN + max(heights.values()) - _GAP)
    drawing.boxes = list(boxes.values())

    linked = defaultdict(set)
    for link in links:
        linked[link["source"]].add(link["target"])
        linked[link["target"]].add(link["source"])
    for layer in sorted(layers, key=abs):
        # Each box sits level with those that it joins in the layer before, so few curves cross.
        levels = {}
        for box in layers[layer]:
            inner = [boxes[key].y for key in linked[box.node["id"]] if abs(boxes[key].node["layer"]) < abs(layer)]
            levels[box.node["id"]] = fmean(inner or [0])
        x, y = side + pitch * list(layers).index(layer), (drawing.height - heights[layer] + _GAP) / 2
        for box in sorted(layers[layer], key=lambda box: levels[box.node["id"]]):
            box.x, box.y = x, y
            y += box.height + _GAP
        if layer in notes:
            drawing.notes.append((x, y, notes[layer]))
    drawing.curves = {_curve(boxes[link["source"]], boxes[link["target"]], link): link for link in links}
    return drawing


def shorten(text: str, length: int) -> str:
    """Keeps both ends, since names of tables often differ only in a suffix. A Chinese character counts twice."""
    widths = [2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text]
    if sum(widths) <= length:
        return text
    head, tail = (sum(total <= (length - 1) // 2 for total in accumulate(order)) for order in (widths, widths[::-1]))
    return f"{text[:head]}…{text[-tail:]}"


def _box(node: Data) -> Box:
    shown = node["columns"][: _MOST_COLUMNS if node["layer"] else _MOST_CENTRE_COLUMNS]
    return Box(node, shown, len(node["columns"]) - len(shown))


def _curve(source: Box, target: Box, link: Data) -> str:
    start, end = source.y + source.offset(link["source_column"]), target.y + target.offset(link["target_column"])
    left = source.x + WIDTH
    if source.x == target.x:
        return f"M{left:g},{start:g}C{left + 36:g},{start:g} {left + 36:g},{end + 8:g} {left + 2:g},{end + 8:g}"
    bend = min(abs(target.x - left) / 2, 70)
    return f"M{left:g},{start:g}C{left + bend:g},{start:g} {target.x - bend:g},{end:g} {target.x - 2:g},{end:g}"
