"""What the walk learned about a statement, as the public result."""

from collections import defaultdict
from collections.abc import Sequence

from airflow_dq_provider.lineage.parsing.relations import NOTHING, Facts, Field, Scan, sources_of
from airflow_dq_provider.lineage.parsing.session import Session
from airflow_dq_provider.lineage.result import Column, ColumnEdge, IndirectEdge, Output, Read, Statement, Write


def summarise(
    session: Session, facts: Facts, fields: Sequence[Field], write: Write | None, is_query: bool = False
) -> Statement:
    """``fields`` are named after the columns written, or are the result of a bare query."""
    parts = facts.reachable()
    opaque: dict[str, list[str]] = defaultdict(list)
    for table, name in session.doubtful.union(*[part.opaque for part in parts]):
        opaque[table].append(name)
    scans = dict.fromkeys([scan for part in parts for scan in part.scans])
    session.budget.spend(len(parts) + len(scans) + sum(len(each.sources) for each in fields))
    unclear = {table: frozenset(names) for table, names in opaque.items()}
    reads = tuple(dict.fromkeys([_read(scan, unclear.get(scan.table, frozenset())) for scan in scans]))
    tables = {read.table for read in reads}
    deciding = {clause: NOTHING.union(*(part.deciding[clause] for part in parts)) for clause in facts.deciding}
    joins = tuple(join for part in parts for join in part.joins)
    is_grouped = any(part.is_grouped for part in parts)
    selected = NOTHING.union(*(part.selected for part in parts))
    session.budget.spend(len(selected) + sum(map(len, deciding.values())))
    edges: list[ColumnEdge] = []
    indirect: list[IndirectEdge] = []
    if write:
        for each in fields:
            if each.name and not each.rest:
                target = Column(write.table, each.name)
                edges += [ColumnEdge(source, target) for source in each.sources]
        for clause, columns in deciding.items():
            indirect += [IndirectEdge(column, write.table, clause) for column in columns if column.table in tables]
    # Whatever was selected from a table may be among the unknown columns that leave it.
    passed_whole = {scan.table for each in fields if each.rest for scan in each.rest.scans}
    maybe_used = [column for column in selected if column.table in passed_whole] if passed_whole else []
    return Statement(
        number=session.number,
        line=session.line,
        reads=reads,
        writes=(write,) if write else (),
        table_edges=frozenset((table, write.table) for table in tables) if write else frozenset(),
        column_edges=frozenset(edges),
        indirect_edges=frozenset(indirect),
        outputs=tuple(Output(each.name, each.sources) for each in fields) if is_query else (),
        joins=joins,
        filters=deciding["filter"],
        grouped=is_grouped,
        selected=selected,
        used=sources_of(fields).union(*deciding.values(), maybe_used, session.doubtful),
        plain_copy=len(scans) == 1 and not (joins or is_grouped or any(part.is_computed for part in parts)),
    )


def _read(scan: Scan, opaque: frozenset[str]) -> Read:
    if scan.is_sealed and scan.inherited:
        opaque = opaque.union(each.column for each in scan.inherited)
    predicates = scan.predicates if scan.is_sealed else scan.predicates + scan.inherited
    return Read(scan.table, tuple(dict.fromkeys(predicates)) if predicates else (), opaque)
