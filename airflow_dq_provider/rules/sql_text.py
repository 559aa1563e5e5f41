"""Guards on the SQL that users write. Each raises ValueError.

Without a dialect, a text is accepted if any engine's reading of it is, so it is guarded again before it runs.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from airflow_dq_provider.rules.sql_tokens import Token, dialects_that_may_differ, tokenize

LONGEST_SQL = 200_000
DEEPEST_SQL = 200
TABLE_VARIABLE = re.compile(r"\$\{tableName\}", re.IGNORECASE)

_QUERY_STARTS = {"select", "with", "values", "table", "from"}
# Every statement that can follow WITH, or sit inside it, holds one of these.
_WRITING_WORDS = {"insert", "update", "delete", "into"}
_ACTING_FUNCTION = re.compile(
    r"set_config|nextval|setval|dblink\w*|lo_(?:creat|create|import|export|unlink|put|from_bytea|truncate\w*)|lowrite"
    r"|pg_(?:terminate_backend|cancel_backend|reload_conf|rotate_logfile|switch_wal|promote|notify|logical_\w+"
    r"|(?:create|drop|copy|file|backup|stat_reset|stat_statements_reset|replication|wal_replay)\w*|(?:try_)?advisory\w+)"
    r"|query_to_xml\w*|(?:try_)?reflect2?|java_method|load_extension|writefile|sys_exec|sys_eval|get_lock"
    r"|(?:force_)?checkpoint|(?:postgres|mysql|sqlite)_execute|(?:enable|disable)_(?:logging|profiling)"
)
# Some engines read these as a space, and others as part of a name.
_ODD_SPACE = re.compile(r"[\s\u200b-\u200f\u2060\ufeff]")
_NO_TOKEN = Token("sign", "", 0)


def clean_condition(sql: str, dialect: str | None = None) -> str:
    """Return a condition that stays inside the parentheses put around it: as typed, less its comments."""
    return _on_some_dialect(_clean_condition, sql, dialect)


def clean_query(sql: str, dialect: str | None = None) -> str:
    """Return one query that only reads: as typed, less any `;` and comments at its end."""
    return _on_some_dialect(_clean_query, sql, dialect)


def bind_columns(sql: str, dialect: str, rendered_columns: Sequence[str]) -> str:
    """Put the columns in place of `$1`, `$2` and so on, outside quotes."""

    def column(token: Token) -> str:
        if len(token.text) > 6 or not 1 <= int(token.text[1:]) <= len(rendered_columns):
            raise ValueError(f"the condition uses {token.text[:9]}, but 'columns' lists {len(rendered_columns)}")
        return rendered_columns[int(token.text[1:]) - 1]

    return _replaced(sql, [(token, column(token)) for token in tokenize(sql, dialect) if token.kind == "parameter"])


def substitute_table(sql: str, dialect: str, rendered_name: str, typed_name: str) -> str:
    """Inside a text it is the name as typed, since with an engine's quotes `source = '${tableName}'` finds no row."""
    if not TABLE_VARIABLE.search(sql):
        return sql
    texts = [token for token in tokenize(sql, dialect) if token.kind == "text" and TABLE_VARIABLE.search(token.text)]
    if any(token.text[-1] in typed_name or "\\" in typed_name for token in texts):
        raise ValueError(f"${{tableName}} cannot stand inside quotes for the name {typed_name}")
    sql = _replaced(sql, [(token, TABLE_VARIABLE.sub(lambda _: typed_name, token.text)) for token in texts])
    return TABLE_VARIABLE.sub(lambda _: rendered_name, sql)


def _on_some_dialect(clean: Callable[[str, str], str], sql: str, dialect: str | None) -> str:
    if len(sql) > LONGEST_SQL:
        raise ValueError(f"SQL may have at most {LONGEST_SQL:,} characters")
    if "\0" in sql:
        raise ValueError("SQL cannot hold a NUL character")
    cleaned, fault = _outcome(clean, sql, dialect)
    if fault:
        raise ValueError(fault)
    return cleaned


@lru_cache(maxsize=256)  # templates, defaults and aliases repeat a text many times
def _outcome(clean: Callable[[str, str], str], sql: str, dialect: str | None) -> tuple[str, str | None]:
    """The clean text, or what is wrong with it."""
    faults = []
    for name in [dialect] if dialect else dialects_that_may_differ(sql):
        try:
            return clean(sql, name), None
        except ValueError as fault:
            faults.append(str(fault))
    # A complaint about quotes may only mean that the text is another engine's.
    return "", next((fault for fault in faults if "not closed" not in fault), faults[0])


def _clean_condition(sql: str, dialect: str) -> str:
    code, comments = _read(sql, dialect)
    if not code:
        raise ValueError("the condition is empty")
    if any(token.text == ";" for token in code):
        raise ValueError("a condition cannot hold ';'")
    if code[0].text.lower() in {"where", "select"}:
        raise ValueError(f"a condition does not start with {code[0].text.upper()}")
    _require_reading(code, dialect)
    return _replaced(sql, [(comment, " ") for comment in comments]).strip(" \t\r\n")


def _clean_query(sql: str, dialect: str) -> str:
    code, _ = _read(sql, dialect)
    while code and code[-1].text == ";":
        code.pop()
    if not code:
        raise ValueError("the query is empty")
    if any(token.text == ";" for token in code):
        raise ValueError("only one statement is allowed: put SET statements under 'flags'")
    first = next((token.text for token in code if token.text != "("), "(")
    if first.lower() not in _QUERY_STARTS:
        raise ValueError(f"only a query that reads is allowed: it starts with SELECT or WITH, not {first[:30]}")
    _require_reading(code, dialect)
    return sql[: code[-1].end]


def _read(sql: str, dialect: str) -> tuple[list[Token], list[Token]]:
    """Split into code and comments."""
    tokens = list(tokenize(sql, dialect))
    if not sql.isprintable() and any(
        token.kind in {"word", "sign"} and _ODD_SPACE.search(token.text) for token in tokens
    ):
        raise ValueError("there is a full-width, no-break or invisible space outside quotes: type an ordinary one")
    comments = [token for token in tokens if token.kind == "comment"]
    for comment in comments:
        if comment.text.startswith(("/*!", "/*M!")):
            raise ValueError("a /*! comment is not allowed, because MySQL runs it")
        if "/*+" in comment.text and comment.text.startswith("/*"):
            _require_plain_hint(comment.text)
    return [token for token in tokens if token.kind != "comment"], comments


def _require_plain_hint(comment: str) -> None:
    """Some engines read a hint as code, so it has to end at the same place either way."""
    inside = re.sub(r"""'[\w .,:=/-]*'|"[\w .,:=/-]*"|`[\w .-]*`""", "", comment[2:-2])
    if re.search(r"""['"`;#]|--|/\*""", inside) or inside.count("(") != inside.count(")"):
        raise ValueError("a /*+ hint may hold only names, plain values and paired parentheses")


def _require_reading(code: list[Token], dialect: str) -> None:
    _require_paired_parentheses(code)
    for before, token, after in zip([_NO_TOKEN, *code], code, [*code[1:], _NO_TOKEN], strict=False):
        if fault := _fault(before, token, after, dialect):
            raise ValueError(fault)


def _require_paired_parentheses(code: list[Token]) -> None:
    depth = 0
    for step in (1 if token.text == "(" else -1 for token in code if token.text in ("(", ")")):
        if (depth := depth + step) < 0:
            raise ValueError("a ')' has no '(' before it")
        if depth > DEEPEST_SQL:
            raise ValueError(f"SQL may nest at most {DEEPEST_SQL} parentheses")
    if depth:
        raise ValueError("a '(' has no ')' after it")


def _fault(before: Token, token: Token, after: Token, dialect: str) -> str | None:
    if token.text == "\\":
        return "a backslash is allowed only inside quotes"
    if token.kind == "text" and token.text[0] in "eE" and after.kind == "text":
        return "write an E'...' text in one piece"  # PostgreSQL would carry its escapes into the next
    if token.kind not in {"word", "name"}:
        return None
    name = (token.text if token.kind == "word" else token.text[1:-1]).lower()
    if after.text == "(":
        passes_through = dialect == "trino" and before.text == "." and name in {"query", "raw_query", "procedure"}
        is_disguised = before.text == "&" and "\\" in name
        if passes_through or is_disguised or _ACTING_FUNCTION.fullmatch(name):
            return f"{name}() is not allowed, because it can change things"
        if name == "insert":  # MySQL's function on text
            return None
    if token.kind == "name" or before.text == ".":
        return None
    if name in _WRITING_WORDS:
        return f"{name.upper()} is not allowed, because a rule only reads (if it is a name, quote it)"
    if name == "using" and after.kind == "text":
        return "USING 'script' is not allowed, because a rule only reads"
    return None


def _replaced(sql: str, replacements: list[tuple[Token, str]]) -> str:
    pieces, position = [], 0
    for token, text in replacements:
        pieces += [sql[position : token.start], text]
        position = token.end
    return "".join([*pieces, sql[position:]])
