"""Cutting a sequence into batches, as `itertools.batched` does from Python 3.12."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def batches(items: Sequence[Item], size: int = 500) -> Iterator[tuple[Item, ...]]:
    """The default size is well within every database's limit on parameters."""
    return (tuple(items[start : start + size]) for start in range(0, len(items), size))
