"""The graph of tables, and the questions that it answers. Cycles and self-reads are ordinary."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from itertools import compress

import networkx as nx

from airflow_dq_provider.lineage.answers import Impact, Link, Node, Reached, Trace
from airflow_dq_provider.model.lineage import Direction, Job, StoredEdge, StoredGraph
from airflow_dq_provider.model.table import Table

# A source and a target, each as a table's id and a column (empty for the whole table), and the kind of link.
_Step = tuple[tuple[str, str], tuple[str, str], str]


class LineageGraph:
    """Built from `load_graph` or `load_subgraph`. Its nodes are tables; columns are decoded on the edges walked."""

    def __init__(self, stored: StoredGraph) -> None:
        self._stored = stored
        outgoing: dict[str, list[StoredEdge]] = defaultdict(list)
        incoming: dict[str, list[StoredEdge]] = defaultdict(list)
        for edge in stored.edges:
            outgoing[edge.source_id].append(edge)
            incoming[edge.target_id].append(edge)
        self._edges = {"downstream": outgoing, "upstream": incoming}
        self._graph: nx.DiGraph[str] = nx.DiGraph()
        self._graph.add_nodes_from(stored.tables)
        self._graph.add_edges_from(edge[:2] for edge in stored.edges)
        self._columns = cache(StoredEdge.columns)

    def upstream(self, table: Table, column: str = "", *, depth: int | None = None) -> Trace:
        return self.trace(Node(table, column), "upstream", depth)

    def trace(self, start: Node, direction: Direction, depth: int | None = None) -> Trace:
        """Walk at most `depth` steps. A column leads to a whole table where it decides rows, or columns are unknown."""
        nodes = {(start.table.id, start.column): start}
        depths, links = {start: 0}, []
        layer = list(nodes) if start.table.id in self._graph else []
        distance = 0
        while layer and (depth is None or distance < depth):
            distance += 1
            steps: dict[_Step, set[str]] = defaultdict(set)
            for table_id, column in layer:
                for edge in self._edges[direction][table_id]:
                    for step in self._steps(edge, column, direction):
                        steps[step].add(edge.job_id)
            new = {end for step in steps for end in step[:2]} - nodes.keys()
            nodes |= {end: Node(self._stored.tables[end[0]], end[1]) for end in new}
            layer = sorted(new, key=nodes.__getitem__)
            depths |= {nodes[end]: distance for end in layer}
            links += sorted(
                Link(nodes[source], nodes[target], kind, tuple(sorted(self._jobs(list(job_ids)))))
                for (source, target, kind), job_ids in steps.items()
            )
        return Trace(start, direction, depths, links)

    def ancestors(self, tables: Collection[Table]) -> set[Table]:
        """Return the other tables upstream of any of these."""
        depths = self._depths(self._graph.reverse(copy=False), {table.id for table in tables} & set(self._graph))
        return {self._stored.tables[key] for key, depth in depths.items() if depth}

    def columns_of(self, table: Table) -> set[str]:
        """Return the table's columns that some edge names."""
        found: set[str] = set()
        for edge in self._edges["downstream"][table.id]:
            sources, _, indirect = edge.columns()
            found.update(sources, indirect)
        for edge in self._edges["upstream"][table.id]:
            found.update(edge.columns().targets)
        return found

    def impact(self, table: Table, columns: Collection[str] = ()) -> Impact:
        """Return what a failure of the table, or only of these columns, reaches. The table itself is not listed."""
        reach = self._impact({table.id: set(columns or self.columns_of(table))}, whole=not columns)
        return Impact([reached for reached in reach.tables if reached.depth], reach.jobs)

    def impact_of_job(self, job: Job, written: Collection[Table]) -> Impact:
        """Return the tables that the job writes, at depth 0, and all that they reach."""
        reach = self._impact({table.id: self.columns_of(table) for table in written}, whole=True)
        return Impact(reach.tables, [other for other in reach.jobs if other != job])

    def _impact(self, failed: Mapping[str, set[str]], *, whole: bool) -> Impact:
        failed = {key: columns for key, columns in failed.items() if key in self._graph}
        depths = self._depths(self._graph, failed)
        columns, rows, used = self._spread(failed, list(depths), whole)
        if not whole:
            carrying = [edge[:2] for edge in used] + [(key, key) for key in failed]
            depths = self._depths(nx.DiGraph(carrying), failed)
        # A job that reads a table into no other, such as a report, may use any of its columns.
        spared = {(edge.job_id, edge.source_id) for edge in ([] if whole else self._stored.edges)}
        spared -= {(edge.job_id, edge.source_id) for edge in used}
        job_depths: dict[str, int] = {}
        for job_id, key in self._stored.reads:
            if key in depths and (job_id, key) not in spared and depths[key] < job_depths.get(job_id, len(depths)):
                job_depths[job_id] = depths[key]
        tables, jobs = self._stored.tables, self._stored.jobs
        in_order = sorted(depths, key=lambda key: (depths[key], tables[key].database, tables[key].name, key))
        known = job_depths.keys() & jobs.keys()
        return Impact(
            [Reached(tables[key], depths[key], sorted(columns[key]), whole or key in rows) for key in in_order],
            self._jobs(sorted(known, key=lambda key: (job_depths[key], jobs[key].dag_id, jobs[key].task_id))),
        )

    def _spread(
        self, failed: Mapping[str, set[str]], reachable: list[str], whole: bool
    ) -> tuple[dict[str, set[str]], set[str], set[StoredEdge]]:
        """Return each table's affected columns, the tables whose rows are affected, and the edges that carry either.

        The last two are not worked out for a `whole` table, whose rows affect everything downstream.
        """
        columns = {key: set(failed.get(key, ())) for key in reachable}
        rows: set[str] = set()
        used: set[StoredEdge] = set()
        waiting, outgoing = set(failed), self._edges["downstream"]
        # Sources come before their targets, so only a cycle makes another pass.
        finished = (key for start in failed for key in nx.dfs_postorder_nodes(self._graph, start))
        order = list(dict.fromkeys(finished))[::-1]
        while waiting:
            for source in order:
                if source not in waiting:
                    continue
                waiting.remove(source)
                bad = columns[source]
                for edge in outgoing[source]:
                    target = edge.target_id
                    inputs, derived, indirect = edge.columns()
                    if not bad.issuperset(inputs):
                        derived = list(compress(derived, map(bad.__contains__, inputs)))
                    affected = columns[target]
                    known = len(affected)
                    affected.update(derived)
                    if len(affected) > known:
                        waiting.add(target)
                    if whole:
                        continue
                    decides_rows = source in rows or not edge.complete or not bad.isdisjoint(indirect)
                    if decides_rows and target not in rows:
                        rows.add(target)
                        waiting.add(target)
                    if decides_rows or derived:
                        used.add(edge)
        return columns, rows, used

    @staticmethod
    def _depths(graph: "nx.DiGraph[str]", starts: Collection[str]) -> dict[str, int]:
        return {key: depth for depth, layer in enumerate(nx.bfs_layers(graph, list(starts))) for key in layer}

    def _steps(self, edge: StoredEdge, column: str, direction: Direction) -> Iterator[_Step]:
        """Yield the links that this edge gives to a column, or a whole table, at its near end."""
        source, target = edge.source_id, edge.target_id
        is_down = direction == "downstream"
        if not column or not edge.complete:
            yield (source, column if is_down else ""), (target, "" if is_down else column), "table"
        if not column:
            return
        linked = self._columns(edge)
        indirect = linked.indirect
        if is_down:
            yield from (((source, near), (target, far), "column") for near, far in linked.pairs if near == column)
            yield from (((source, column), (target, ""), clause) for clause in indirect.get(column, ()))
        else:
            yield from (((source, far), (target, near), "column") for far, near in linked.pairs if near == column)
            yield from (((source, name), (target, column), clause) for name in indirect for clause in indirect[name])

    def _jobs(self, ids: list[str]) -> list[Job]:
        return [self._stored.jobs[key] for key in ids if key in self._stored.jobs]
