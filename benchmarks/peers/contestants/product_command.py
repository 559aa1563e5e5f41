"""`dq check --url`, from the start of its process to the end."""

import json
import os
import subprocess

from benchmarks.peers.contestants import product
from benchmarks.peers.environments import programs
from benchmarks.peers.rules import AT


def prepare(job):
    command = [programs("product") / "dq", "check", product.write_rules(job), "--url", job.url, "--at", AT.isoformat()]
    variables = os.environ | product.store_setting(job)

    def validate():
        done = subprocess.run([*command, "--json"], env=variables, stdout=subprocess.PIPE)
        return product.answers(json.loads(done.stdout)["results"])

    return validate
