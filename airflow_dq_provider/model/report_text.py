"""A report as plain text, for a log."""

import unicodedata
from collections import Counter

from airflow_dq_provider.model.report import Report
from airflow_dq_provider.model.result import Status


def printable(text: object) -> str:
    """One line, free of terminal codes."""
    return "".join(" " if unicodedata.category(sign) in {"Cc", "Zl", "Zp"} else sign for sign in str(text))


def heading(report: Report) -> str:
    counts = Counter(result.status for result in report.results)
    summary = ", ".join(f"{counts[status]} {status}" for status in reversed(Status) if counts[status])
    name = " ".join(filter(None, [report.results[0].table, str(report.partition)]))
    return printable(f"{name}: {'BLOCKED' if report.blocked else 'not blocked'} ({summary})")


def format_report(report: Report) -> str:
    rows = [("STATUS", "STRENGTH", "RULE", "FINDING")]
    rows += [
        (result.status.upper() + " (blocks)" * result.blocks, result.strength, printable(result.rule), result.message)
        for result in report.results
    ]
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    lines = ["  ".join([*map(str.ljust, row[:3], widths), printable(row[3])]) for row in rows]
    return "\n".join([heading(report), *lines])
