"""Tables of two warehouses: checksums by bucket, then fingerprints of the buckets that differ."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from airflow_dq_provider.checks.diff.sides import Differences, Side, numbered
from airflow_dq_provider.checks.grouped_rows import group_of
from airflow_dq_provider.checks.metrics import ByGroup, Computed
from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.measurement import Group
from airflow_dq_provider.model.values import exact
from airflow_dq_provider.warehouses.session import Row

MOST_ROWS_FETCHED = 5_000_000
_BUCKETS = 4096
_SPLIT = 32
_ROWS_WORTH_A_SPLIT = 50_000
_ROWS_IN_A_BATCH = 200_000
# 40 bits of each hash, so that a bucket's sum fits 64.
_CHECKSUM_MODULUS = 2**40


class _Buckets(NamedTuple):
    """Those that differ, by their remainder of `modulus`, with the rows of the fuller side."""

    modulus: int
    rows: dict[int, int]


def differences_across(own: Side, other: Side) -> Computed:
    shown = tuple(_checksums(side, _BUCKETS, None) for side in (own, other))
    return Computed((own.scope.warehouse, other.scope.warehouse, own.scope.flags), lambda: _compare(own, other), shown)


def _compare(own: Side, other: Side) -> ByGroup:
    buckets = _differing(own, other, _BUCKETS, None)
    while sum(buckets.rows.values()) > _ROWS_WORTH_A_SPLIT and len(buckets.rows) < _BUCKETS / 2:
        finer = _differing(own, other, buckets.modulus * _SPLIT, buckets)
        if len(finer.rows) > _BUCKETS or 2 * sum(finer.rows.values()) > sum(buckets.rows.values()):
            break
        buckets = finer
    if (rows := sum(buckets.rows.values())) > MOST_ROWS_FETCHED:
        raise CheckError(
            f"the tables differ too widely to count across warehouses ({rows:,} rows would be fetched, and the limit "
            f"is {MOST_ROWS_FETCHED:,}): compare a partition at a time"
        )
    totals: dict[Group, Differences] = defaultdict(Differences)
    for batch in _batches(buckets):
        for group, found in _count(own, *_ask(own, other, _fingerprints, batch)):
            totals[group] = Differences(*map(sum, zip(totals[group], found, strict=True)))
    return dict(totals)


def _differing(own: Side, other: Side, count: int, among: _Buckets | None) -> _Buckets:
    here, there = (
        {int(bucket): (int(rows), int(checksum)) for bucket, rows, checksum in answer}
        for answer in _ask(own, other, _checksums, count, among)
    )
    differing = sorted(bucket for bucket in here.keys() | there.keys() if here.get(bucket) != there.get(bucket))
    return _Buckets(count, {b: max(side.get(b, (0, 0))[0] for side in (here, there)) for b in differing})


def _ask(own: Side, other: Side, query: Callable[..., str], *arguments: object) -> list[list[Row]]:
    def ask(side: Side) -> list[Row]:
        return side.scope.warehouse.query(query(side, *arguments), flags=side.scope.flags)

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(ask, (own, other)))


def _checksums(side: Side, count: int, among: _Buckets | None) -> str:
    rows = side.select({"dq_key": side.key_hash, "dq_row": side.row_hash})
    return (
        f"SELECT dq_key % {count}, COUNT(*), SUM(dq_row % {_CHECKSUM_MODULUS}) FROM ({rows}) dq_rows"
        f"{_only(among)} GROUP BY dq_key % {count}"
    )


def _fingerprints(side: Side, among: _Buckets) -> str:
    values = {"dq_key": side.key_hash, "dq_row": side.row_hash} | numbered("dq_group", side.group_names)
    if side.numbers:
        values |= {"dq_strict": side.strict_hash} | numbered("dq_number", side.numbers)
    return f"SELECT {', '.join(values)} FROM ({side.select(values)}) dq_rows{_only(among)}"


def _only(buckets: _Buckets | None) -> str:
    return f" WHERE dq_key % {buckets.modulus} IN ({', '.join(map(str, buckets.rows))})" if buckets else ""


def _batches(buckets: _Buckets) -> Iterator[_Buckets]:
    batch: dict[int, int] = {}
    size = 0
    for bucket, rows in buckets.rows.items():
        if batch and size + rows > _ROWS_IN_A_BATCH:
            yield _Buckets(buckets.modulus, batch)
            batch, size = {}, 0
        batch[bucket], size = rows, size + rows
    if batch:
        yield _Buckets(buckets.modulus, batch)


def _count(side: Side, here: Sequence[Row], there: Sequence[Row]) -> Iterator[tuple[Group, Differences]]:
    net = Counter(row[1] for row in here)
    net.subtract(row[1] for row in there)
    left_over: dict[int, dict[int, Row]] = defaultdict(dict)
    for row in (*there, *here):
        if net[row[1]]:
            left_over[row[0]][row[1]] = row
    measures = 2 + len(side.group_names)
    for by_hash in left_over.values():
        rows = list(by_hash.values())
        own, other = (sum(max(0, sign * net[row[1]]) for row in rows) for sign in (1, -1))
        paired = min(own, other)
        is_near = bool(side.numbers) and _agree([row[measures:] for row in rows], side)
        yield group_of(rows[-1][2:measures]), Differences(other - paired, own - paired, 0 if is_near else paired)


def _agree(rows: Sequence[Row], side: Side) -> bool:
    strict_hashes, *columns = zip(*rows, strict=True)
    if len(set(strict_hashes)) > 1:
        return False
    for column in (column for column in columns if len(set(column)) > 1):
        if not all(map(math.isfinite, column)) or max(map(exact, column)) - min(map(exact, column)) > side.tolerance:
            return False
    return True
