"""A trace as a text tree, and as a Mermaid flowchart."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from airflow_dq_provider.lineage.answers import Link, Node, Trace

_PLAIN_KINDS = {"table", "column"}


def label(node: Node, home: str) -> str:
    """Name the warehouse only where it is not the `home` one."""
    return str(node) if node.table.warehouse == home else f"{node} in {node.table.warehouse}"


def tree_lines(trace: Trace) -> Iterator[str]:
    """Each node is unfolded once, where it is nearest to the start."""
    branches: dict[Node, dict[Node, list[Link]]] = defaultdict(lambda: defaultdict(list))
    for link in trace.links:
        near, far = (link.source, link.target) if trace.direction == "downstream" else (link.target, link.source)
        branches[near][far].append(link)
    home = trace.start.table.warehouse
    yield f"{trace.start} in {home}"
    unfolded = {trace.start}
    # A stack, since a chain of tables may be longer than Python's recursion allows.
    stack = [(trace.start, "", list(branches[trace.start].items())[::-1])]
    while stack:
        parent, indent, children = stack[-1]
        if not children:
            stack.pop()
            continue
        node, links = children.pop()
        unfolds = node not in unfolded and trace.depths[node] > trace.depths[parent]
        note = "" if unfolds or not branches[node] else " (shown elsewhere)"
        yield f"{indent}{'├' if children else '└'}─ {label(node, home)}  [{_caption(links)}]{note}"
        if unfolds:
            unfolded.add(node)
            stack.append((node, indent + ("│  " if children else "   "), list(branches[node].items())[::-1]))


def mermaid_lines(trace: Trace) -> Iterator[str]:
    """Data flows from left to right. A dotted arrow is a column that only decides rows."""
    keys = {node: f"n{number}" for number, node in enumerate(trace.depths)}
    yield "flowchart LR"
    for node, key in keys.items():
        yield f'    {key}["{_mermaid_text(label(node, trace.start.table.warehouse))}"]'
    for link in trace.links:
        arrow = "-->" if link.kind in _PLAIN_KINDS else "-.->"
        yield f'    {keys[link.source]} {arrow}|"{_mermaid_text(_caption([link]))}"| {keys[link.target]}'


def _caption(links: Iterable[Link]) -> str:
    links = list(links)
    clauses = ", ".join(link.kind for link in links if link.kind not in _PLAIN_KINDS)
    jobs = ", ".join(dict.fromkeys(str(job) for link in links for job in link.jobs))
    return f"{clauses} in {jobs}" if clauses else jobs


def _mermaid_text(text: str) -> str:
    return re.sub(r"[^\w .,:/-]", lambda match: f"#{ord(match[0])};", text)
