import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize("command", [["schema"], ["status"]], ids=["long", "short"])
def test_output_that_nobody_reads_ends_quietly_and_not_as_a_success(command):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as output:
        done = subprocess.run(
            [sys.executable, "-m", "airflow_dq_provider.cli", *command], stdout=output, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr) == (141, b"")
