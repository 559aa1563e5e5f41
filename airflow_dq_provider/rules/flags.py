"""The guard on `flags`. Its grammar is so narrow that every engine reads a flag in the same way."""

import re

LONGEST_FLAG = 2000

_ATOM = r"""(?:'[^'"`\\$]*'|"[^'"`\\$]*"|[\w.:/+*%@-]+)"""
_SETTING = re.compile(
    r"set +(?:(?:session|local) +|@@(?:session\.)?)?"
    r"(?:(?P<name>[a-z][\w.:-]*)(?: *= *| +to +)|time +zone +)(?P<value>.+)",
    re.IGNORECASE | re.ASCII,
)
_VALUES = re.compile(f"{_ATOM}(?: *, *{_ATOM})*")
# Hive and Spark take the rest of the line, as in `mapreduce.map.java.opts=-Xmx4g -Da=b`.
_REST_OF_LINE = re.compile(r"[\w.:/+*%@= -]+")
_REFUSED = {
    "it reaches beyond the rule's session": r"^(?:global|persist|persist_only)\.|^(?:system|env|metaconf):|^password$",
    "it could let a query write or run code": (
        r"read_?only|^(?:tx|transaction)_|^autocommit$|^access_mode$|^role$|authorization|^enable_external_access$"
        r"|\.hooks?$|_libraries$|^(?:log_query_path|profil\w+_output|http_logging_output)$"
    ),
    "it changes how SQL is read": (
        r"^standard_conforming_strings$|^backslash_quote$|^(?:names|client_encoding|charset|sql_dialect)$"
        r"|^character_set|variable\.substitute|escapedstringliterals|quoted\.?identifiers"
    ),
    "it would hide rows from the check": r"^sql_select_limit$|^hive\.limit\.optimize\.enable$",
}
_STATISTICS = re.compile(r"compute\.query\.using\.stats|metadata_?only|optimize_metadata_queries|meta_scan")


def clean_flags(text: str) -> list[str]:
    """Return the SET statements in a text, which `;` or line breaks divide. Raises ValueError."""
    if len(text) > LONGEST_FLAG:
        raise ValueError(f"a flag may have at most {LONGEST_FLAG:,} characters")
    statements = [part.strip().replace("\t", " ") for part in re.split(r"[;\r\n]", text) if part.strip()]
    for statement in statements or [""]:
        _guard(statement)
    return statements


def _guard(statement: str) -> None:
    setting = _SETTING.fullmatch(statement)
    if not setting:
        raise ValueError("a flag is 'SET name = value', for this session only")
    name, value = (setting["name"] or "timezone").lower(), setting["value"]
    is_plain = _VALUES.fullmatch(value) or ("." in name and _REST_OF_LINE.fullmatch(value))
    if not is_plain or re.search(r"--|/\*|[\x00-\x1f]", statement):
        raise ValueError(f"the value of {name} must be plain words, numbers or quoted text, with no comment")
    for reason, pattern in _REFUSED.items():
        if re.search(pattern, name):
            raise ValueError(f"{name} cannot be set, because {reason}")
    if name == "sql_mode" and not re.fullmatch(r"(?!.*(?:ansi|backslash|oracle|sql|db2))'[a-z_,]*'", value.lower()):
        raise ValueError("sql_mode takes a quoted list of modes that leave quotes and backslashes as they are")
    if _STATISTICS.search(name) and value.strip("'\"").lower() != "false":
        raise ValueError(f"{name} can only be false, because statistics would stand in for a measurement")
