"""Failures whose message is written for the user, and so is shown without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class DataQualityError(Exception):
    """The base of every failure that the product can explain."""


class UsageError(DataQualityError, ValueError):
    """Bad rules, arguments or settings. Trying again cannot help."""


class CheckError(DataQualityError):
    """A rule could not be checked. It becomes a result with the status `error`."""


class WarehouseUnavailableError(CheckError):
    """A lost connection or a time-out: the same query may work later."""


class StoreError(DataQualityError):
    """The store cannot be read or written."""


def nearest_spelling(word: str, choices: Iterable[str]) -> str:
    """Return a suffix for an error message that suggests the likeliest choice, or nothing."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = get_close_matches(word.lower(), by_lower_case, n=1)
    return f" (did you mean '{by_lower_case[matches[0]]}'?)" if matches else ""
