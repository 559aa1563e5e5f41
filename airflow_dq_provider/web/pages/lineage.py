"""The graph around a table: layers of neighbours, each cut to the few that most need looking at."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple

from fastapi import Query

from airflow_dq_provider.model.lineage import Direction, StoredEdge
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.browsing import tables_by_id
from airflow_dq_provider.store.catalog import load_cached_table
from airflow_dq_provider.store.standings import STATUSES, load_standings
from airflow_dq_provider.store.subgraphs import edges_from, jobs_by_id
from airflow_dq_provider.web.visit import Data, Id, Page, PageNumber, Reading, Text, Visit, table_data

_TABLES_PER_LAYER = 12
_OPEN_TABLES_PER_LAYER = 5
_DIRECTIONS: tuple[Direction, ...] = ("upstream", "downstream")
Frontier = dict[str, set[str | None]]  # each table's columns to follow, where None is the table as a whole


class Link(NamedTuple):
    """From the end nearer the centre to the farther one. A column is None where the link is to the table as a whole."""

    near: str
    near_column: str | None
    far: str
    far_column: str | None
    is_direct: bool = True


@dataclass
class Walk:
    """One side of the graph."""

    visit: Reading
    direction: Direction
    detail: Literal["tables", "columns", "one column"]
    search: str
    nodes: dict[str, Data] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)
    left_out: dict[int, int] = field(default_factory=dict)
    neighbours: list[Data] = field(default_factory=list)

    def run(self, centre: str, edges: Sequence[StoredEdge], column: str, depth: int) -> None:
        frontier: Frontier = {centre: {column or None}}
        for distance in range(1, depth + 2):
            found = [link for edge in edges for link in self._links(edge, frontier)]
            new = {link.far for link in found} - self.nodes.keys() - {centre}
            if distance <= depth:
                self._add_layer(new, distance, edges)
            for key in {link.near for link in found if link.far not in self.nodes and link.far != centre} - {centre}:
                self.nodes[key]["continues"] = True
            drawn = [link for link in found if link.far in self.nodes]
            self.links += drawn
            frontier = defaultdict(set)
            for link in drawn:
                if link.far in new:
                    frontier[link.far].add(link.far_column)
            if not frontier:
                return
            edges = edges_from(self.visit.connection, frontier, self.direction)

    def _add_layer(self, ids: set[str], distance: int, edges: Sequence[StoredEdge]) -> None:
        tables = tables_by_id(self.visit.connection, ids).values()
        matching = [table for table in tables if distance > 1 or self.search in str(table)]
        standings = load_standings(self.visit.connection, matching, self.visit.readable)
        layer = [table_data(table) | {"status": standing.status} for table, standing in standings.items()]
        layer.sort(key=lambda node: (STATUSES.index(node["status"]), node["table"]))
        if distance == 1:
            job_ids = defaultdict(set)
            for edge in edges:
                job_ids[self._ends(edge)[1]].add(edge.job_id)
            self.neighbours = [
                node | {"direction": self.direction, "tasks": job_ids[node["table_id"]]} for node in layer
            ]
        signed = distance if self.direction == "downstream" else -distance
        shown = layer[: _TABLES_PER_LAYER if self.detail == "tables" else _OPEN_TABLES_PER_LAYER]
        self.nodes |= {node["table_id"]: node | {"layer": signed, "continues": False} for node in shown}
        if len(ids) > len(shown):
            self.left_out[signed] = len(ids) - len(shown)

    def _ends(self, edge: StoredEdge) -> tuple[str, str]:
        ends = edge.source_id, edge.target_id
        return ends if self.direction == "downstream" else ends[::-1]

    def _links(self, edge: StoredEdge, frontier: Frontier) -> Iterator[Link]:
        near, far = self._ends(edge)
        if near == far:
            return
        if self.detail == "tables":
            yield Link(near, None, far, None)
            return
        pairs = _column_pairs(edge, self.direction)
        for near_column, far_column in pairs:
            if self.detail == "columns" or near_column in frontier[near] or near_column is None:
                yield Link(near, near_column, far, far_column, bool(near_column and far_column))
        # Where the columns are not all known, or a table's rows are at stake, any column may matter.
        if not edge.complete or (not pairs if self.detail == "columns" else None in frontier[near]):
            yield Link(near, None, far, None, False)


def lineage_page(
    visit: Visit,
    table_id: Id,
    depth: Annotated[int, Query(ge=1, le=4)] = 2,
    columns: bool = False,
    column: Text = "",
    q: Text = "",
    page: PageNumber = 1,
) -> Data:
    connection, table, column = visit.connection, visit.table(table_id), column.lower()
    first_edges = {direction: edges_from(connection, [table_id], direction) for direction in _DIRECTIONS}
    own_columns = _own_columns(visit, table, first_edges)
    standing = load_standings(connection, [table], visit.readable)[table]
    centre = table_data(table) | {"status": standing.status, "layer": 0, "continues": False}
    nodes = [centre | {"id": 0, "columns": [column] if column else own_columns if columns else []}]
    links, neighbours = [], []
    left_out: dict[int, int] = {}
    for direction, edges in first_edges.items():
        walk = Walk(visit, direction, "one column" if column else "columns" if columns else "tables", q.strip().lower())
        walk.run(table_id, edges, column, 1 if columns and not column else depth)
        links += _join(walk, table_id, nodes)
        neighbours += walk.neighbours
        left_out |= walk.left_out
    paging = Page(page)
    return table_data(table) | {
        "status": standing.status,
        "checked_at": standing.checked_at,
        "columns": own_columns,
        "reads_itself": any(edge.source_id == table_id for edge in first_edges["upstream"]),
        "nodes": nodes,
        "edges": links,
        "left_out": [{"layer": layer, "tables": count} for layer, count in sorted(left_out.items())],
        "neighbours": _with_tasks(visit, paging.of(neighbours)),
        "paging": paging.describe(len(neighbours)),
    }


def _join(walk: Walk, centre: str, nodes: list[Data]) -> list[Data]:
    """Add a side's nodes, and return its links. A table on a cycle appears on both sides."""
    ids = {centre: 0} | {key: len(nodes) + at for at, key in enumerate(walk.nodes)}
    used: dict[str, dict[str | None, None]] = defaultdict(dict)
    # Columns follow the order of those that they join, so that few lines cross.
    order = {column: at for at, column in enumerate(nodes[0]["columns"])}
    in_order = sorted(dict.fromkeys(walk.links), key=lambda link: order.get(link.near_column, len(order)))
    links = []
    for near, near_column, far, far_column, is_direct in in_order:
        used[far][far_column] = None
        ends = [(ids[near], near_column), (ids[far], far_column)]
        source, target = ends if walk.direction == "downstream" else ends[::-1]
        links.append(
            {
                "source": source[0],
                "source_column": source[1],
                "target": target[0],
                "target_column": target[1],
                "is_direct": is_direct,
            }
        )
    nodes += [node | {"id": ids[key], "columns": list(filter(None, used[key]))} for key, node in walk.nodes.items()]
    return links


def _column_pairs(edge: StoredEdge, direction: Direction) -> list[tuple[str | None, str | None]]:
    """Near and far columns. One that only decides the target's rows is paired with None."""
    columns = edge.columns()
    pairs: list[tuple[str | None, str | None]] = [*columns.pairs, *((source, None) for source in columns.indirect)]
    return pairs if direction == "downstream" else [(target, source) for source, target in pairs]


def _own_columns(visit: Reading, table: Table, first_edges: dict[Direction, list[StoredEdge]]) -> list[str]:
    cached = load_cached_table(visit.connection, table)
    linked = {
        column
        for direction, edges in first_edges.items()
        for edge in edges
        for column, _ in _column_pairs(edge, direction)
    }
    return list(dict.fromkeys([*(cached.columns if cached else ()), *sorted(filter(None, linked))]))


def _with_tasks(visit: Reading, neighbours: Sequence[Data]) -> list[Data]:
    jobs = jobs_by_id(visit.connection, {key for neighbour in neighbours for key in neighbour["tasks"]})
    names = {key: str(job) for key, job in jobs.items() if visit.visitor.may_read(job.dag_id)}
    return [
        neighbour | {"tasks": sorted(names[key] for key in neighbour["tasks"] if key in names)}
        for neighbour in neighbours
    ]
