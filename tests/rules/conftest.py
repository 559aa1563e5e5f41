from textwrap import dedent

import pytest

from airflow_dq_provider.checks.monitors import load_monitors
from airflow_dq_provider.rules.problems import RulesError


class RulesFolder:
    def __init__(self, path):
        self.path = path

    def write(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())
        return file

    def monitor(self, content):
        (monitor,) = load_monitors([self.write("a.yaml", content)])
        return monitor

    def problems(self, content=None):
        """What is wrong with a.yaml, or with the whole folder."""
        with pytest.raises(RulesError) as raised:
            load_monitors([self.path if content is None else self.write("a.yaml", content)])
        return [str(problem).replace(f"{self.path}/", "") for problem in raised.value.problems]


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "rules"
    path.mkdir()
    return RulesFolder(path)
