import json
import subprocess
import sys

import pytest

READ_TWICE = """
import json, sys
from airflow_dq_provider import settings
def read(): return [settings.store_url(), str(settings.rules_folder()), settings.parallel_queries()]
alone, imported = read(), "airflow" in sys.modules
import airflow
print(json.dumps([alone, read(), imported]))
"""


@pytest.mark.parametrize(
    ("lines", "expected", "needs_airflow"),
    [
        ("", ["sqlite:///{home}/dq.db", "None", 2], False),
        (
            "store_url = mysql://u:a%%40b@db/$NAME\nrules_folder = $AIRFLOW_HOME/rules\nparallel_queries = 5",
            ["mysql://u:a%40b@db/quality", "{home}/rules", 5],
            False,
        ),
        ("store_url_cmd = echo mysql://db/secret", ["mysql://db/secret", "None", 2], True),
    ],
)
def test_a_command_reads_what_airflow_reads(tmp_path, monkeypatch, lines, expected, needs_airflow):
    monkeypatch.delenv("AIRFLOW__DATA_QUALITY__STORE_URL")
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    monkeypatch.setenv("NAME", "quality")
    (tmp_path / "airflow.cfg").write_text(f"[data_quality]\n{lines}\n")
    output = subprocess.check_output([sys.executable, "-c", READ_TWICE], text=True).splitlines()[-1]
    assert json.loads(output.replace(str(tmp_path), "{home}")) == [expected, expected, needs_airflow]
