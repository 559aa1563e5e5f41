"""Python's garbage collector, which searches all objects again each time that enough new ones have been made."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused(*, for_good: bool = False) -> Iterator[None]:
    """For short work that makes many objects and little garbage, such as importing.

    `for_good` is for objects that live as long as the process: those that exist by the end are never searched.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if for_good:
            gc.freeze()
        if was_enabled:
            gc.enable()
