"""Keeps deep nesting away from sqlglot's parser.

The parser is compiled, so deep recursion ends the process instead of raising, and it cannot be interrupted while it
backtracks, which takes exponential time on two kinds of valid SQL. Those are respelled here.
"""

import re
import threading
from collections import Counter
from collections.abc import Callable
from contextvars import copy_context
from dataclasses import dataclass
from itertools import accumulate, compress
from operator import attrgetter
from typing import TypeVar

from sqlglot import Dialect
from sqlglot.parser import Parser
from sqlglot.tokenizer_core import Token, TokenType

from airflow_dq_provider.lineage.parsing.limits import MAX_CHAIN, MAX_DEPTH, too_deep
from airflow_dq_provider.lineage.parsing.splitting import quoted_pattern

_T = TokenType
_CLOSERS = {_T.L_PAREN: _T.R_PAREN, _T.L_BRACKET: _T.R_BRACKET, _T.L_BRACE: _T.R_BRACE, _T.CASE: _T.END}
_CLOSING = frozenset(_CLOSERS.values())
_TYPES = frozenset(Parser.TYPE_TOKENS)
_JOIN_WORDS = frozenset((*Parser.JOIN_KINDS, *Parser.JOIN_SIDES, *Parser.JOIN_METHODS))
# Each of these can make the parser call itself, with no bracket to show it.
_RECURSIVE = frozenset((_T.FROM, _T.WITH, _T.CREATE, _T.DESCRIBE, _T.COLON_EQ, _T.ARROW, _T.ARRAY, _T.STRAIGHT_JOIN))
_BRANCHES = frozenset((_T.UNION, _T.EXCEPT, _T.INTERSECT))
_OPENING = frozenset((*_CLOSERS, *_RECURSIVE, _T.JOIN, _T.LT, _T.DOT))
_WATCHED = frozenset((*_OPENING, *_CLOSING, *_BRANCHES, _T.ON, _T.USING, _T.GT))
_TOLERATED = 3
_LONG_STATEMENT = 50_000
_TOKENS_ON_ANY_STACK = 4_000
_STACK_BYTES_PER_TOKEN = 1024
_stack_size_lock = threading.Lock()

Result = TypeVar("Result")


@dataclass(slots=True)
class _Level:
    closer: TokenType | None
    type_calls: int
    chain: int
    open_joins: int = 0
    open_types: int = 0
    subscripts: int = 0


def refuse_deep_brackets(text: str, dialect: Dialect) -> None:
    """A token takes 200 bytes, so a long statement's brackets are counted before any is made."""
    if len(text) > _LONG_STATEMENT:
        bare = re.sub(quoted_pattern(type(dialect)), "", text, flags=re.DOTALL)
        steps = (1 if sign in "([" else -1 for sign in bare if sign in "()[]")
        if any(depth > MAX_DEPTH for depth in accumulate(steps)):
            raise too_deep()


def tamed(tokens: list[Token]) -> list[Token]:
    """Return tokens that are safe to parse, or refuse them."""
    kinds = list(map(attrgetter("token_type"), tokens))
    if _is_too_small_to_harm(kinds):
        return tokens
    level = _Level(None, 0, 0)
    enclosing: list[_Level] = []
    crossed = set()
    name_parts = 0
    # Looking up a member of an enumeration is slow, and these are needed for most tokens.
    dot, case, end, subscript = _T.DOT, _T.CASE, _T.END, _T.R_BRACKET
    for at, kind in compress(enumerate(kinds), map(_WATCHED.__contains__, kinds)):
        before = kinds[at - 1]
        if kind is dot:
            name_parts = name_parts + 1 if before is dot or kinds[at - 2] is dot else 0
        elif kind in _CLOSERS:
            if kind is case and before in (dot, end):
                continue
            level.subscripts = level.subscripts + 1 if before is subscript else 0
            enclosing.append(level)
            level = _Level(_CLOSERS[kind], level.type_calls, level.chain + level.subscripts)
            if before in _TYPES:
                level.type_calls += 1
                if level.type_calls > _TOLERATED and not _is_type(tokens, at):
                    # `struct(struct(...))` is tried as a type, and then as a call, at every level.
                    tokens[at - 1].token_type = _T.VAR
        elif kind in _CLOSING:
            while kind is not end and level.closer is end:
                level = enclosing.pop()
            if kind is level.closer:
                level = enclosing.pop()
            continue
        elif kind is _T.JOIN:
            if before not in (_T.CROSS, _T.NATURAL):
                level.open_joins += 1
            if level.open_joins > _TOLERATED and before not in _JOIN_WORDS:
                # Each join with no ON is tried as the start of a nested one.
                crossed.add(at)
                level.open_joins -= 1
        elif kind in (_T.ON, _T.USING):
            level.open_joins = max(level.open_joins - 1, 0)
        elif kind is _T.LT:
            level.open_types += before in Parser.NESTED_TYPE_TOKENS
        elif kind is _T.GT:
            level.open_types = max(level.open_types - 1, 0)
        elif kind in _BRANCHES:
            level.open_joins = 0
            level.chain = max(level.chain - 1, 0)
        elif kind is not _T.ARRAY or before is _T.ARRAY:
            is_json_path = kind is _T.ARROW and _next_kind(tokens, at) in (_T.STRING, _T.NUMBER)
            level.chain += not is_json_path
        if len(enclosing) + level.open_joins + level.open_types + name_parts > MAX_DEPTH or level.chain > MAX_CHAIN:
            raise too_deep()
    if not crossed:
        return tokens
    return [
        each
        for at, token in enumerate(tokens)
        for each in ((Token(_T.CROSS, "cross", token.line, token.col), token) if at in crossed else (token,))
    ]


def with_enough_stack(parse: Callable[[], Result], tokens: int) -> Result:
    """The parser has more ways to recurse than can be listed, so a long statement gets a stack to fit them."""
    if tokens <= _TOKENS_ON_ANY_STACK:
        return parse()
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        with _stack_size_lock:
            usual = threading.stack_size((8 + tokens * _STACK_BYTES_PER_TOKEN // 2**20) * 2**20)
            try:
                result = pool.submit(copy_context().run, parse)
            finally:
                threading.stack_size(usual)
        return result.result()


def _is_too_small_to_harm(kinds: list[TokenType]) -> bool:
    """Whether the tokens would stay within every limit even if all of them were nested."""
    counts = Counter(kinds)
    opening, types = (sum(counts[kind] for kind in counts.keys() & some) for some in (_OPENING, _TYPES))
    return opening <= MAX_DEPTH and max(types, counts[_T.JOIN]) <= _TOLERATED


def _is_type(tokens: list[Token], bracket: int) -> bool:
    """Whether the word before this bracket is a type, as in ``AS decimal(10, 2)``."""
    return _next_kind(tokens, bracket) is _T.NUMBER or tokens[bracket - 2].token_type in (_T.ALIAS, _T.DCOLON)


def _next_kind(tokens: list[Token], at: int) -> TokenType | None:
    return tokens[at + 1].token_type if at + 1 < len(tokens) else None
