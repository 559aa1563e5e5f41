"""Valid SQL that sqlglot misreads or refuses, rewritten into SQL with the same lineage."""

import re
from collections.abc import Callable

from sqlglot import Dialect

from airflow_dq_provider.lineage.parsing.markers import SHARED_SOURCE
from airflow_dq_provider.lineage.parsing.patterns import Pattern
from airflow_dq_provider.lineage.parsing.splitting import quoted_pattern

# These patterns see each string as '1' and each quoted name as `1`, so no text inside quotes can match.
_STRING = r"'\d+'"
_WORD = r"(?:`\d+`|\w++)"
_NAME = rf"{_WORD}(?:\.{_WORD})*+"
_GROUP = r"\((?:[^()]++|\((?:[^()]++|\([^()]*+\))*+\))*+\)"
_CLAUSE = r"(?:from|where|group|having|order|sort|cluster|distribute|limit|union|insert|row|recordreader|lateral)\b"
_OUTPUT = rf"{_WORD}(?: (?!{_CLAUSE})\w++(?:\s*+\([\d,\s]++\)|<[\w<>,:\s]*>)?)?"
_ROW_FORMAT = (
    rf"row format (?:serde\s*+{_STRING}(?:\s*+with serdeproperties\s*+{_GROUP})?|delimited"
    rf"(?:\s*+(?:fields|collection|items|map|keys|lines|terminated|escaped|by|null|defined|as|{_STRING})(?!\w))*+)"
)


_REWRITES = [
    (Pattern(pattern), replacement)
    for pattern, replacement in [
        (rf"\b{_ROW_FORMAT}|\brecord(?:reader|writer)\s*+{_STRING}", ""),
        (rf"\b(using\s*+{_STRING}\s*+as) ({_OUTPUT}(?:\s*+,\s*+{_OUTPUT})*+)", r"\1 (\2)"),
        (r"(\)\s*+)if not exists\b", r"\1"),
        (
            rf"\b(insert overwrite (?:local )?directory)\b(?:(?!\b(?:select|with|from|map|reduce)\b)[^(]|{_GROUP})*+",
            r"\1 '0' ",
        ),
        (rf"\b_(?:utf|iso|latin|gb)[\w-]*+\s*+(?:0x\w++|{_STRING})", "'0'"),
        (r"\bwindow(?=\s*+\()", "time_window"),
        (r"\(\s*+cluster by\b", "(partition by"),
        (rf"\bfor system_version as of\s*+(?:\d++|{_STRING})", ""),
        (rf"\btimestamplocaltz(?=\s*+{_STRING})", "timestamp"),
        (r"\bnational (?=char)| large object\b", ""),
        (r"\buniontype\s*+<", "struct<"),
        (rf"(?:\binterval\s*+)?({_STRING})\s*+(?:year|day|hour|minute) to (?:month|hour|minute|second)\b", r"\1"),
        (rf"(?<![\w.])(?:interval\s*+)?(\d++|{_STRING}) (?:year|month|day|hour|minute|second)s\b", r"\1"),
        (r"^replace table\b", "create or replace table"),
        (r"^replace (?:low_priority |delayed )?(?:into )?", "insert into "),
        (r"^(insert|update|delete)(?: (?:low_priority|high_priority|delayed|quick|ignore))++", r"\1"),
        (r"\boverriding (?:system|user) value\b", ""),
        (r"\bwith (?:no )?data$|\bwith (?:cascaded |local )?check option$|\bwith no schema binding$", ""),
        (
            rf"\binto (?:outfile|dumpfile)\s*+{_STRING}"
            rf"(?:\s*+(?:fields|columns|lines|terminated|optionally|enclosed|escaped|by|{_STRING})(?!\w))*+",
            "",
        ),
        (
            rf"(^|\(\s*+|\b(?:as|all|union|except|intersect) |^insert (?:into|overwrite) (?:table )?{_NAME} )"
            rf"table ({_NAME})(?=\s*+(?:$|\)|(?:union|except|intersect|order|limit)\b))",
            r"\1select * from \2",
        ),
        (rf"\btablesample\s*+{_GROUP}", ""),
        (rf"(\b(?:from|join) {_NAME})\s*+(?:\(\s*+{_STRING}|with\s*+\(\s*+(?:{_STRING}|{_WORD}))\s*+=[^()]*+\)", r"\1"),
        (
            rf"^(create (?:or replace )?(?:temp\w* )?)recursive view ((?:{_WORD}\.)?({_WORD}))"
            rf"\s*+({_GROUP})\s*+as\b(.*)",
            r"\1view \2 as with recursive \3 \4 as (\5) select * from \3",
        ),
        (r"^alter view\b", "create view"),
        (r"^truncate (?!table\b)", "truncate table "),
        (r"\bpurge$", ""),
    ]
]
_MAP_REDUCE = Pattern(
    rf"(?<![\w.,])(?<!select\s)(?<!,\s)(?:map|reduce)\b((?:(?!\b(?:select|from|using|insert|map\s|reduce\s))[^()]|{_GROUP})++)(?=using\s*+{_STRING})"
)
# Hive's partitioned table functions that pass their rows on unchanged.
_NOOP = Pattern(rf"\bnoop\w*+\s*+\(\s*+on\b\s*+(?!noop)({_NAME}|{_GROUP})(?:[^()]++|{_GROUP})*+\)")
_MAX_NESTED_NOOPS = 5
_CREATE = Pattern(
    rf"create (?P<replace>or replace )?(?P<modifiers>(?:[^\s(]++ ){{0,10}}?)(?P<kind>table|view) "
    rf"(?P<name>(?:if not exists )?{_NAME})\s*+"
)
_QUERY_START = Pattern(
    r"(?:\bas\b\s*+)?(?=(?:\(\s*+){0,20}(?:select|from|with (?:recursive )?"
    + _WORD
    + rf"\s*+(?:{_GROUP}\s*+)?as(?! select))\b)"
)
_OTHER_SOURCE = Pattern(r"\b(?:select|as (?:execute|table|values|pivot|unpivot|summarize)|clone)\b")
_PARTITIONED = Pattern(rf"\bpartitioned (?:by|on)\s*+({_GROUP})")
_LIKE = Pattern(rf"\(?\s*+like ({_NAME})")
_NOT_A_COLUMN = {"primary", "unique", "constraint", "foreign", "check", "index", "fulltext", "exclude"}
_FROM_OR_INSERT = Pattern(r"\b(?:from|insert|select)\b")


def rewrite(text: str, dialect: type[Dialect]) -> str:
    quoted = ["''"]

    def hide(match: re.Match[str]) -> str:
        quoted.append(match[0])
        is_name = match[0][0] == "`" or (match[0][0] == '"' and '"' not in dialect.tokenizer_class.QUOTES)
        return f"`{len(quoted) - 1}`" if is_name else f"'{len(quoted) - 1}'"

    text = re.sub(quoted_pattern(dialect), hide, text, flags=re.DOTALL)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    if Pattern(rf"\busing\s*+{_STRING}").search(text):
        text = _MAP_REDUCE.sub(r"select transform(\1) ", text)
    for _ in range(_MAX_NESTED_NOOPS):
        text = _NOOP.sub(r"\1", text)
    steps: tuple[Callable[[str], str], ...] = (_bare_create, _wrap_shared_source)
    for step in steps:
        text = step(text)
    return re.sub(r"""(['`])(\d+)\1""", lambda match: quoted[int(match[2])], text)


def _outermost(text: str) -> str:
    """The text with everything inside brackets blanked, at the same positions."""
    parts, depth = [], 0
    for part in re.split(r"([()])", text):
        depth -= part == ")"
        parts.append(" " * len(part) if depth > 0 else part)
        depth += part == "("
    return "".join(parts)


def _bare_create(text: str) -> str:
    """Keep a CREATE's name, columns and query. Storage clauses, such as LIFECYCLE and SKEWED BY, have no lineage."""
    head = _CREATE.match(text)
    if not head:
        return text
    body = text[head.end() :]
    outer = _outermost(body)
    query = next((m for m in _QUERY_START.finditer(body) if outer[m.start() : m.start() + 1].strip()), None)
    options = body[: query.start()] if query else body
    if not query and _OTHER_SOURCE.search(outer):
        return text
    temporary = "temporary " if re.search("temp|volatile", head["modifiers"], re.IGNORECASE) else ""
    parts = [f"create {head['replace'] or ''}{temporary}{head['kind']} {head['name']}"]
    if like := _LIKE.match(options):
        parts.append(f"like {like[1]}")
    elif options.startswith("("):
        parts.append(_column_names(options[: outer.find(")") + 1]))
    if partitioned := _PARTITIONED.search(options):
        parts.append(f"partitioned by {_column_names(partitioned[1])}")
    if query:
        parts.append("as " + "\n" * options.count("\n") + body[query.end() :])
    return " ".join(parts)


def _column_names(definitions: str) -> str:
    inner = _outermost(definitions[1:-1].replace("<", "(").replace(">", ")"))
    columns = [(words[0], len(words) > 1) for item in inner.split(",") if (words := item.split())]
    kept = [
        f"{name} int" if typed else name
        for name, typed in columns
        if re.fullmatch(_WORD, name) and name.lower() not in _NOT_A_COLUMN
    ]
    return f"({', '.join(kept)})" if kept else ""


def _wrap_shared_source(text: str) -> str:
    """sqlglot takes only one table or subquery between FROM and INSERT, or between FROM and SELECT."""
    words = list(_FROM_OR_INSERT.finditer(_outermost(text)))[:2]
    if [word[0].lower() for word in words] != ["from", "insert"] or text[:6].lower() in ("delete", "update"):
        return text
    start, end = words[0].start(), words[1].start()
    return f"{text[:start]}from (select * {text[start:end]}) {SHARED_SOURCE} {text[end:]}"
