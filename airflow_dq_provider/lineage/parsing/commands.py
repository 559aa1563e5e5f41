"""Statements that are read from their text: sqlglot leaves them opaque, or they have no lineage."""

import re
from typing import NamedTuple

from airflow_dq_provider.lineage.parsing.markers import SET_ASIDE
from airflow_dq_provider.lineage.parsing.patterns import Pattern

_PART = r'(?:`[^`]++`|"[^"]++"|[\w$]++)'
NAME = rf"{_PART}(?:\s*+\.\s*+{_PART})*+"
_SPEC = r"""partition\s*+\((?P<spec>(?:'[^']*+'|"[^"]*+"|[^()'"])*+)\)"""
_PAIR = re.compile(rf"""({_PART})\s*+(?:=\s*+(?:\w++\s*+(?=['"]))?('[^']*+'|"[^"]*+"|[^,\s]++))?""")


_QUERY = Pattern(r"(?:select|insert|with|from|merge|update|create (?:table|view))\b|\(|set @.*\bselect\b")
_SEARCH_PATH = Pattern(
    rf"set (?:session |local )?(?:search_path\s*+(?:to |=)|schema )\s*+(?:\"\$user\",\s*+)?'?({NAME})"
)
_SET = Pattern(r"set ([^=\s]++)\s*+=(.*)")
_USE = Pattern(rf"use (?:(?:database|schema|namespace) )?({NAME})$")
_RENAME_PAIR = Pattern(rf"({NAME}) to ({NAME})")
_RENAME = Pattern(rf"rename tables? {NAME} to {NAME}(?:\s*+,\s*+{NAME} to {NAME})*+$")
_ALTER = rf"alter (?:table|(?:materialized )?view) (?:if exists )?(?:only )?(?P<table>{NAME})\s*+"
_ALTER_RENAME = Pattern(rf"{_ALTER}(?:rename (?:to |as )?(?P<name>{NAME})|set schema (?P<schema>{NAME}))$")
_SWAP = Pattern(rf"{_ALTER}swap with (?P<name>{NAME})$")
_EXCHANGE = Pattern(rf"{_ALTER}exchange (?:{_SPEC}|partition {_PART})\s*+with table (?P<source>{NAME})")
_ATTACH = Pattern(rf"{_ALTER}attach partition (?P<source>{NAME})")
_PARTITIONS = Pattern(rf"{_ALTER}(?P<verb>add|drop|truncate) (?:if (?:not )?exists )?partition\b")
_EXPORT = Pattern(rf"export table (?P<table>{NAME})")
_LOADS = (
    Pattern(rf"import (?:external )?table (?P<table>{NAME})\s*+(?:{_SPEC})?"),
    Pattern(
        rf"""load data (?:\w++ )*?in(?:path|file)\s*+(?:'[^']*+'|"[^"]*+")\s*+(?P<overwrite>overwrite )?"""
        rf"(?:replace |ignore )?into table (?P<table>{NAME})\s*+(?:{_SPEC})?"
    ),
    Pattern(rf"copy (?:into )?(?P<table>{NAME})\s*+(?:\([^()]*+\)\s*+)?from\s*+(?!\()"),
    Pattern(rf"(?P<overwrite>refresh) materialized view (?:concurrently )?(?P<table>{NAME})"),
    Pattern(rf"alter materialized view (?P<table>{NAME}) (?P<overwrite>rebuild)"),
)
_NO_LINEAGE = Pattern(
    r"(?:set|reset|use|add|list|dfs|msck|repair|analyze|analyse|show|desc|describe|explain|grant|revoke|comment|commit"
    r"|rollback|savepoint|release|abort|vacuum|optimize|reindex|cluster|checkpoint|refresh|uncache|clear|lock|unlock"
    r"|flush|pragma|reload|invalidate|compute|discard|install|deallocate|start transaction"
    r"|delete (?:jar|file|archive)s?"
    r"|(?:begin|end)(?: (?:transaction|work|isolation|deferred|immediate|exclusive)\b.*)?$"
    r"|alter(?! view\b.*\bselect\b)|drop(?! (?:temporary |materialized |external )?(?:table|view)\b)"
    r"|create (?:or replace )?(?:temp |temporary |unique )?"
    r"(?:database|schema|index|function|macro|role|user|sequence|extension|type|catalog|statistics))\b|!"
)


class Use(NamedTuple):
    database: str


class Assign(NamedTuple):
    name: str
    value: str


class Rename(NamedTuple):
    old: str
    new: str


class Transfer(NamedTuple):
    """Rows move whole. With no source they come from files, and with no target they go to files."""

    source: str | None
    target: str | None
    partition: tuple[tuple[str, str | None], ...] = ()
    overwrite: bool = False


class Removal(NamedTuple):
    table: str
    partition: tuple[tuple[str, str | None], ...]


Command = Use | Assign | Rename | Transfer | Removal


def read_command(text: str) -> list[Command] | None:
    """Return what the statement does, or None if it is for sqlglot to parse."""
    if _QUERY.match(text):
        return None
    if match := _SEARCH_PATH.match(text) or _USE.match(text):
        return [Use(_name(match[1]))]
    if match := _SET.match(text):
        return [Assign(match[1], re.sub(r"\s--[^\n]*", "", match[2]).strip())]
    if _RENAME.match(text):
        return [Rename(_name(pair[1]), _name(pair[2])) for pair in _RENAME_PAIR.finditer(text)]
    if match := _ALTER_RENAME.match(text):
        old = _name(match["table"])
        return [Rename(old, _name(match["name"] or f"{match['schema']}.{old.rpartition('.')[2]}"))]
    if match := _SWAP.match(text):
        one, other = _name(match["table"]), _name(match["name"])
        return [Rename(one, f"{one}{SET_ASIDE}"), Rename(other, one), Rename(f"{one}{SET_ASIDE}", other)]
    if match := _EXCHANGE.match(text) or _ATTACH.match(text):
        return [Transfer(_name(match["source"]), _name(match["table"]), _partition(match))]
    if match := _PARTITIONS.match(text):
        table = _name(match["table"])
        partitions = [_partition(spec) for spec in Pattern(_SPEC).finditer(text)]
        if match["verb"].lower() == "add":
            return [Transfer(None, table, partition) for partition in partitions]
        return [Removal(table, partition) for partition in partitions or [()]]
    if match := _EXPORT.match(text):
        return [Transfer(_name(match["table"]), None)]
    for load in _LOADS:
        if match := load.match(text):
            return [Transfer(None, _name(match["table"]), _partition(match), bool(match.groupdict().get("overwrite")))]
    return [] if _NO_LINEAGE.match(text) else None


def _name(text: str) -> str:
    return ".".join(part.strip('`"') for part in re.findall(_PART, text)).lower()


def _partition(match: re.Match[str]) -> tuple[tuple[str, str | None], ...]:
    spec = match.groupdict().get("spec") or ""
    if re.search("[<>]", spec):
        return ()
    return tuple((_name(name), value.strip("'\"") if value else None) for name, value in _PAIR.findall(spec))
