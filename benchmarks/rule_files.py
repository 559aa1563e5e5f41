"""CPU time to load rule files as they grow, and to refuse files past a limit.

python -m benchmarks.rule_files
"""

import tempfile
import time
from pathlib import Path

from airflow_dq_provider.checks.monitors import load_monitors
from airflow_dq_provider.model.errors import UsageError


def monitor(rules: int) -> str:
    rule = "  - check: null_count\n    column: c{0}\n    where: kind = 'k{0}'\n    red: value > {0}\n"
    return "table: ods.t\npartition: dt=$[yyyymmdd-1]\nrules:\n" + "".join(map(rule.format, range(rules)))


def measure(label: str, files: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for number, content in enumerate(files):
            Path(folder, f"{number}.yaml").write_text(content)
        start = time.process_time()
        try:
            outcome = f"{sum(len(loaded.rules) for loaded in load_monitors([folder])):,} rules"
        except UsageError:
            outcome = "refused"
        print(f"| {label} | {outcome} | {time.process_time() - start:.2f} |")


def main() -> None:
    print("| Input | Outcome | CPU seconds |\n|---|---|---|")
    measure("The first file", [monitor(1)])
    for rules in (1000, 10_000):
        measure("1 file", [monitor(rules)])
    for files in (200, 2000):
        measure(f"{files:,} files", [monitor(5)] * files)
    measure("1,000,000 opening brackets", ["[" * 1_000_000])
    aliases = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(20))
    measure("Aliases for 10^20 values", [f"a0: &a0 x\n{aliases}"])
    measure("2,000,000 values", ["[" + "a," * 2_000_000 + "]"])
    measure("200,000 unknown keys", ["table: t\n" + "".join(f"key{n}: 1\n" for n in range(200_000))])
    measure("200,000 characters of bad SQL", ["table: t\nwhere: a" + "+a" * 99_990 + ")"])


if __name__ == "__main__":
    main()
