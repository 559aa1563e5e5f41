"""Statements that move, load or remove rows whole, with no query."""

from typing import NamedTuple

from airflow_dq_provider.lineage.parsing.commands import Removal, Rename, Transfer
from airflow_dq_provider.lineage.parsing.markers import UNSET
from airflow_dq_provider.lineage.parsing.relations import Facts, Field
from airflow_dq_provider.lineage.parsing.session import qualify
from airflow_dq_provider.lineage.parsing.targets import Targets
from airflow_dq_provider.lineage.result import Predicate, WriteMode


class Drop(NamedTuple):
    table: str


def move(action: Rename | Transfer | Removal | Drop, targets: Targets) -> None:
    session = targets.session
    if isinstance(action, Drop):
        session.forget(action.table)
    elif isinstance(action, Removal):
        targets.write(qualify(action.table, session.database), Facts(), [], "delete", action.partition)
    elif isinstance(action, Rename):
        _rename(action.old, action.new, targets)
    else:
        _transfer(action, targets)


def _rename(old: str, new: str, targets: Targets) -> None:
    session = targets.session
    if old in session.transient:
        session.transient[new] = session.transient[old]
    elif old in session.last_names:
        session.last_names[new] = session.last_names[old]
    elif targets.last_name(new) is not None:
        facts, fields = _whole(old, targets, new)
        targets.write(new, facts, fields, "move")
    else:
        # It is set aside and then dropped, so until then it goes by the name that it had.
        session.last_names[new] = old
    session.carry_columns(old, new)
    session.forget(old)


def _transfer(action: Transfer, targets: Targets) -> None:
    source, target = (name and qualify(name, targets.session.database) for name in (action.source, action.target))
    facts, fields = _whole(source, targets, target) if source else (Facts(), [])
    for scan in facts.scans:
        scan.predicates += [
            Predicate(c, "in", (value,)) for c, value in action.partition if value and UNSET not in value
        ]
    if not target:
        targets.read(facts, fields)
    else:
        mode: WriteMode = "move" if source else "overwrite" if action.overwrite else "append"
        targets.write(target, facts, fields, mode, action.partition)


def _whole(table: str, targets: Targets, twin: str | None) -> tuple[Facts, list[Field]]:
    """All of a table. Its twin has the same columns, so either's schema will do."""
    session = targets.session
    facts = Facts()
    if transient := session.transient.get(table):
        return facts, transient.read_by(facts).fields()
    scan = session.scan(table)
    facts.scans.append(scan)
    names = targets.columns(table) or (targets.columns(twin) if twin else None)
    return facts, [scan.column(name) for name in names or ()]
