"""`soda contract verify`, from the start of its process to the end."""

import re
import subprocess

from benchmarks.peers.contestants.soda_files import write_files
from benchmarks.peers.environments import programs
from benchmarks.peers.rules import RULES


def prepare(job):
    data_source, contract = write_files(job)
    command = [programs("soda") / "soda", "contract", "verify", "--data-source", data_source, "--contract", contract]

    def validate():
        table = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
        print(table)
        found = {rule.name: re.search(rf"\| {rule.name} .*(PASSED|FAILED)", table) for rule in RULES}
        return {name: (line[1] == "PASSED", None) for name, line in found.items() if line}

    return validate
