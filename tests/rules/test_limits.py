import json
import subprocess
import sys

import pytest

# The cap is on what loading adds to the process, whose size after its imports depends on the machine.
LOAD_UNDER_A_CAP = """
import json, resource, sys
from pathlib import Path
import psutil
from airflow_dq_provider.checks.monitors import build_monitor, load_monitors
from airflow_dq_provider.model.errors import UsageError

build_monitor({"table": "t", "rules": [{"check": "row_count"}]})
cap = psutil.Process().memory_info().vms + 150 * 1024**2
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
refusals = {}
for folder in Path(sys.argv[1]).iterdir():
    try:
        load_monitors([folder])
    except (UsageError, MemoryError) as error:
        refusals[folder.name] = str(error)[-300:]
print(json.dumps(refusals))
"""

ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
DEEP_ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(50))
TEMPLATES = f"""templates:
  long: {{check: invalid_count, column: a, values: [{"a," * 30_000}]}}
  repeating: {{check: invalid_count, column: a, values: [{"'${x}'," * 10_000}]}}
"""


def rules(rule, times=1):
    return f"table: t\nrules: [&r {{{rule}}}{', *r' * (times - 1)}]"


# The file, and what its refusal says.
PAST_A_LIMIT = {
    "size": ("#" * (5 * 1024**2 + 1), "larger than 5 MB"),
    "nesting": ("[" * 1_000_000, "more than 30 levels"),
    "nested aliases": (DEEP_ALIASES, "more than 30 levels"),
    "multiplied aliases": (ALIASES, "more than 250,000 values"),
    "long aliases": (f"a: &a {'x' * 1_000_000}\nb: [{'*a, ' * 30}]", "or 20 MB"),
    "circular aliases": ("a: &a [*a]", "no anchor"),
    "values": ("[" + "a," * 2_000_000 + "]", "more than 250,000 values"),
    "bad values": (rules(f"check: invalid_count, column: a, values: [{'[],' * 249_000}]"), "must be one value"),
    "rules": (rules("check: row_count", 10_001), "at most 10,000 rules"),
    "problems": ("table: t\n" + "".join(f"key{n}: 1\n" for n in range(300)), "stopped after 200 problems"),
    "baselines": (rules(f"check: row_count, red: drop > 1, baseline: [{'1d,' * 101}]"), "at most 100 entries"),
    "template uses": (rules("template: long", 10_000), "templates written out"),
    "template arguments": (rules(f"template: repeating, x: [{'a,' * 10_000}]"), "templates written out"),
    "SQL size": (f"table: t\nwhere: a{'+a' * 100_000}", "at most 200,000 characters"),
    "SQL depth": (rules(f"check: row_count, where: {'(' * 99_000}a{')' * 99_000}", 100), "at most 200 parentheses"),
    "condition": (rules(f"check: row_count, red: {'value > 1 or ' * 100_000}"), "at most 1,000 characters"),
    "partition": (f"table: t\npartition: {'dt=$[yyyymmdd]/' * 100_000}", "at most 1,000 characters"),
}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    root = tmp_path_factory.mktemp("limits")
    for name, (content, _) in PAST_A_LIMIT.items():
        (root / name).mkdir()
        (root / name / "a.yaml").write_text(content)
        (root / name / "dq.yaml").write_text(TEMPLATES * ("template" in name))
    return json.loads(subprocess.check_output([sys.executable, "-c", LOAD_UNDER_A_CAP, root]))


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused_in_little_memory(refusals, name):
    assert PAST_A_LIMIT[name][1] in refusals[name]
