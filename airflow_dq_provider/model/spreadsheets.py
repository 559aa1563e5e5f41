"""Users' text stays text in a CSV file that a spreadsheet opens."""

import re

# Where a spreadsheet could start a formula. Some locales split cells at a semicolon, whatever the quotes say.
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])")


def as_cell(value: object) -> object:
    return _FORMULA_START.sub(r"\1'", value) if isinstance(value, str) else value
