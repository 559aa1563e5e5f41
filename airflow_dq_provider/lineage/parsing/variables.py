"""Hive's ``${name}``, and templates that were never rendered."""

import re
from collections.abc import Mapping

from airflow_dq_provider.lineage.parsing.limits import MAX_SCRIPT_CHARACTERS, MAX_STATEMENT_CHARACTERS, Refusal
from airflow_dq_provider.lineage.parsing.markers import UNSET

_VARIABLE = re.compile(r"\$\{([^${}\s]{1,200})\}")
_TEMPLATE = re.compile(r"\{\{\s*+[a-zA-Z_(][^{}]{0,500}\}\}|\$\[[yhmda][^\[\]]{1,100}\]")
_NAMESPACE = re.compile("^(hivevar|hiveconf|sparkconf|spark|var):")
_MAX_ROUNDS = 40


class Variables:
    """The values given by the caller and by the script's ``SET`` statements."""

    def __init__(self, values: Mapping[str, object]) -> None:
        self._values: dict[str, str] = {}
        self._room = MAX_SCRIPT_CHARACTERS
        for name, value in values.items():
            self.set(name, str(value))

    def set(self, name: str, value: str) -> None:
        self._values[name] = value
        plain = _NAMESPACE.sub("", name)
        self._values[f"any:{plain}"] = value

    def substitute(self, text: str) -> tuple[str, list[str]]:
        """Return the text with values filled in, and what had no value."""
        if "{" not in text and "$" not in text:
            return text, []
        missing: dict[str, None] = {}
        size = len(text)

        def fill(match: re.Match[str]) -> str:
            nonlocal size
            value = self._find(match[1])
            if value is None:
                missing[f"the variable {match[0]} has no value"] = None
                return UNSET
            size += len(value)
            self._room -= len(value)
            if size > MAX_STATEMENT_CHARACTERS or self._room < 0:
                raise Refusal("limit", "the statement is too long once its variables are filled in")
            return value

        for _ in range(_MAX_ROUNDS):
            text, count = _VARIABLE.subn(fill, text)
            if not count:
                break
        else:
            raise Refusal("variable", "a variable is defined by itself")
        if "{{" in text or "$[" in text:
            text, count = _TEMPLATE.subn(UNSET, text)
            if count:
                missing["a template was not rendered"] = None
        return text, list(missing)

    def _find(self, name: str) -> str | None:
        """Hive keeps two sets of variables. The one named is tried first, and then either."""
        plain = _NAMESPACE.sub("", name)
        own = plain if name.startswith("hiveconf:") else f"hivevar:{plain}"
        return next((self._values[key] for key in (own, name, f"any:{plain}") if key in self._values), None)
