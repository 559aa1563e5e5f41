"""CPU time and peak memory to load rule files as they grow, and on either side of each limit.

python -m benchmarks.rule_files [WORD...]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

# In a process of its own, so that the peak is this input's. The time leaves out the imports.
LOAD = """
import sys, time
from pathlib import Path
from airflow_dq_provider.checks.monitors import build_monitor, load_monitors
from airflow_dq_provider.model.errors import UsageError

build_monitor({"table": "t", "rules": [{"check": "row_count"}]})
start = time.process_time()
try:
    outcome = f"{sum(len(monitor.rules) for monitor in load_monitors(sys.argv[1:])):,} rules"
except UsageError:
    outcome = "refused"
peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) // 1024
print(f"{outcome} | {time.process_time() - start:.2f} | {peak}")
"""


def monitor(rules: int) -> str:
    rule = "  - check: null_count\n    column: c{0}\n    where: kind = 'k{0}'\n    red: value > {0}\n"
    return "table: ods.t\npartition: dt=$[yyyymmdd-1]\nrules:\n" + "".join(map(rule.format, range(rules)))


def repeated(rule: str, times: int) -> str:
    return f"table: t\nrules: [&r {{{rule}}}{', *r' * (times - 1)}]"


def values(count: int) -> str:
    return repeated(f"check: invalid_count, column: a, values: [{'a,' * count}]", 1)


def sql(characters: int) -> str:
    return "a" + "+a" * (characters // 2 - 1)


def templated(rule: str, rules: int, uses: int) -> dict[str, str]:
    template = f"templates: {{t: [&r {{{rule}}}{', *r' * (rules - 1)}]}}"
    return {"dq.yaml": template, "a.yaml": repeated("template: t", uses)}


ALIASES = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(20))
CONDITION = " or ".join(["value > 1"] * 77)
INPUTS = {
    "1 rule": lambda: monitor(1),
    "1,000 rules": lambda: monitor(1000),
    "10,000 rules": lambda: monitor(10_000),
    "10,001 rules": lambda: monitor(10_001),
    "200 files": lambda: {f"{n}.yaml": monitor(5) for n in range(200)},
    "2,000 files": lambda: {f"{n}.yaml": monitor(5) for n in range(2000)},
    "5 MB of comments": lambda: monitor(1) + "#\n" * 2_600_000,
    "5 MB of comments, then a syntax error": lambda: "#\n" * 2_600_000 + "a: b: c",
    "A 5 MB line with a syntax error": lambda: "a: " + "{ : " * 1_300_000,
    "A 5 MB key": lambda: f"table: t\n? {'k' * 5_000_000}\n: 1",
    "6 MB": lambda: "#" * 6_000_000,
    "1,000,000 opening brackets": lambda: "[" * 1_000_000,
    "Aliases for 10^20 values": lambda: ALIASES,
    "249,000 values": lambda: values(249_000),
    "2,000,000 values": lambda: values(2_000_000),
    "249,000 values that are not text": lambda: values(249_000).replace("a,a,", "[],[],"),
    "1,000,000 empty documents": lambda: "---\n" * 1_000_000,
    "120,000 unknown keys": lambda: "table: t\n" + "".join(f"key{n}: 1\n" for n in range(120_000)),
    "200,000 characters of SQL": lambda: f"table: t\nwhere: {sql(200_000)}",
    "200,000 characters of bad SQL": lambda: f"table: t\nwhere: {sql(199_998)})",
    "The same, read as each dialect": lambda: f"table: t\nwhere: a['x']+{sql(199_990)})",
    "200,002 characters of SQL": lambda: f"table: t\nwhere: {sql(200_002)}",
    "100 aliases of that SQL": lambda: repeated(f"check: row_count, where: {sql(200_000)}", 100),
    "100 aliases of that bad SQL": lambda: repeated(f"check: row_count, where: {sql(199_998)})", 100),
    "200 parentheses": lambda: f"table: t\nwhere: {'(' * 200}a{')' * 200}",
    "99,000 parentheses": lambda: f"table: t\nwhere: {'(' * 99_000}a{')' * 99_000}",
    "10,000 conditions of 1,000 characters": lambda: repeated(f"check: row_count, red: {CONDITION}", 10_000),
    "A condition of 5,000,000 characters": lambda: repeated(f"check: row_count, red: {CONDITION * 5000}", 1),
    "A template of 40,000 rules, used 40,000 times": lambda: templated("check: row_count", 40_000, 40_000),
    "A template of 200,000 values, used 10,000 times": lambda: templated(
        f"check: invalid_count, column: a, values: [{'a,' * 200_000}]", 1, 10_000
    ),
}


def main(*wanted: str) -> None:
    print("| Input | Outcome | CPU seconds | Peak MB |\n|---|---|--:|--:|")
    for label, make in INPUTS.items():
        if wanted and not any(word in label for word in wanted):
            continue
        with tempfile.TemporaryDirectory() as folder:
            files = make()
            for name, content in (files if isinstance(files, dict) else {"a.yaml": files}).items():
                Path(folder, name).write_text(content)
            figures = subprocess.check_output([sys.executable, "-c", LOAD, folder], text=True).strip()
        print(f"| {label} | {figures} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
