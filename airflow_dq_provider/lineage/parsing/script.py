"""A script's statements, one after another.

The first pass parses them, and notes which tables are renamed or dropped. The second resolves them.
"""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

from sqlglot import Dialect, exp

from airflow_dq_provider.lineage.parsing.commands import Assign, Removal, Rename, Transfer, Use, read_command
from airflow_dq_provider.lineage.parsing.lifetimes import Lifetimes
from airflow_dq_provider.lineage.parsing.limits import (
    MAX_SCRIPT_CHARACTERS,
    MAX_STATEMENT_CHARACTERS,
    MAX_STATEMENTS,
    Refusal,
    too_deep,
)
from airflow_dq_provider.lineage.parsing.moves import Drop, move
from airflow_dq_provider.lineage.parsing.patterns import Pattern
from airflow_dq_provider.lineage.parsing.session import Session, qualify
from airflow_dq_provider.lineage.parsing.splitting import StatementText, quoted_pattern, split_script
from airflow_dq_provider.lineage.parsing.statements import Statements
from airflow_dq_provider.lineage.parsing.syntax import find_dialect, parse_statement
from airflow_dq_provider.lineage.parsing.targets import Targets
from airflow_dq_provider.lineage.parsing.variables import Variables
from airflow_dq_provider.lineage.result import Lineage, Problem
from airflow_dq_provider.model.garbage import collector_paused

log = logging.getLogger(__name__)

Action = exp.Expr | Rename | Transfer | Removal | Drop
_STRAY = {
    "[‘’“”＇＂]": "curly or full-width quotes are not SQL quotes",
    r"\{%": "a template was not rendered",
    "\0": "the text has NUL characters: save it as UTF-8",
}
# Unlike a plain EXPLAIN, it runs its statement.
_EXPLAIN_ANALYZE = Pattern(r"explain (?:analy[sz]e (?:verbose )?|\(\s*+analy[sz]e\s*+(?:,[^()]*+)?\)\s*+)")


class Step(NamedTuple):
    number: int
    line: int
    database: str | None
    action: Action


# The trees stay alive until the script is resolved.
@collector_paused()
def parse_script(
    sql: str,
    dialect: str | None,
    schema: Mapping[str, Sequence[str]] | None,
    variables: Mapping[str, object],
    database: str | None,
) -> Lineage:
    reader = find_dialect(dialect)
    if len(sql) > MAX_SCRIPT_CHARACTERS:
        return _refused(f"the script is longer than {MAX_SCRIPT_CHARACTERS:,} characters")
    texts = list(islice(split_script(sql, type(reader)), MAX_STATEMENTS + 1))
    if len(texts) > MAX_STATEMENTS:
        return _refused(f"the script has more than {MAX_STATEMENTS:,} statements")
    session = Session(type(reader).__name__.lower(), schema)
    session.database = database.lower() if database else None
    steps = _read_steps(texts, reader, Variables(variables), session)
    lifetimes = Lifetimes()
    for index, step in enumerate(steps):
        if isinstance(step.action, Rename):
            lifetimes.end(step.action.old, index, step.action.new)
        elif isinstance(step.action, Drop):
            lifetimes.end(step.action.table, index, None)
    targets = Targets(session, lifetimes)
    for targets.step, (session.number, session.line, session.database, action) in enumerate(steps):
        session.doubtful = set()
        with _reported(session):
            if isinstance(action, exp.Expr):
                Statements(targets).run(action)
            else:
                move(action, targets)
        if session.budget.is_spent:
            break
    else:
        with _reported(session):
            targets.credit_unused()
    return Lineage(targets.statements(), tuple(sorted(session.problems, key=lambda problem: problem.statement)))


def _refused(message: str) -> Lineage:
    return Lineage(problems=(Problem(0, 1, "limit", message),))


@contextmanager
def _reported(session: Session) -> Iterator[None]:
    """One bad statement does not lose the others."""
    try:
        yield
    except Refusal as refusal:
        session.report(refusal.kind, refusal.message, refusal.line)
    except RecursionError:
        session.report("limit", too_deep().message)
    except (AttributeError, TypeError, KeyError, IndexError, ValueError):
        # sqlglot accepts much that is not SQL, and then leaves parts of the tree out.
        log.debug("Statement %d has an unexpected form", session.number, exc_info=True)
        session.report("unsupported", "the statement has a form that is not understood")


def _read_steps(texts: list[StatementText], dialect: Dialect, variables: Variables, session: Session) -> list[Step]:
    steps = []
    for session.number, (session.line, text) in enumerate(texts, 1):
        with _reported(session):
            for action in list(_actions(text, dialect, variables, session)):
                steps.append(Step(session.number, session.line, session.database, action))
    return steps


def _actions(text: str, dialect: Dialect, variables: Variables, session: Session) -> Iterator[Action]:
    if len(text) > MAX_STATEMENT_CHARACTERS:
        raise Refusal("limit", f"the statement is longer than {MAX_STATEMENT_CHARACTERS:,} characters")
    text, missing = variables.substitute(text)
    if explained := _EXPLAIN_ANALYZE.match(text):
        text = text[explained.end() :]
    commands = read_command(text)
    if commands and isinstance(commands[0], Assign):
        variables.set(*commands[0])
        return
    for message in missing if commands != [] else ():
        session.report("variable", message)
    if commands is None:
        _refuse_stray_signs(text, dialect)
        tree = parse_statement(text, dialect)
        if isinstance(tree, exp.Drop):
            yield from (Drop(session.name(table)) for table in tree.args.get("tables") or [tree.this])
        else:
            yield tree
    for command in commands or ():
        if isinstance(command, Use):
            session.database = command.database
        elif isinstance(command, Rename):
            old = qualify(command.old, session.database)
            # Hive and MySQL move a table renamed to a bare name into the current database. The others leave it.
            stays = session.dialect not in ("hive", "mysql") and "." in old
            yield Rename(old, qualify(command.new, old.rpartition(".")[0] if stays else session.database))
        elif not isinstance(command, Assign):
            yield command


def _refuse_stray_signs(text: str, dialect: Dialect) -> None:
    if any(map(text.__contains__, "‘’“”＇＂\0{")):
        bare = re.sub(quoted_pattern(type(dialect)), "", text, flags=re.DOTALL)
        for pattern, message in _STRAY.items():
            if re.search(pattern, bare):
                raise Refusal("syntax", message)
