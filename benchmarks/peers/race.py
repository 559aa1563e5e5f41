"""Runs contestants in turn on the same tables, and compares their answers."""

import json
import math
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from benchmarks.peers.environments import programs, variables
from benchmarks.peers.rules import RULES

REFERENCE = "floor"
_ROOT = Path(__file__).parents[2]


class RaceError(Exception):
    """A contestant failed, or its answers differ."""


def race(names, job, rounds, warm_up):
    """Return each contestant's seconds in each round. An untimed round on `warm_up` finishes their imports."""
    seconds = {name: [] for name in names}
    with ExitStack() as stack:
        workers = {name: stack.enter_context(_worker(name, job.folder / name)) for name in names}
        _round(workers, names, warm_up)
        for number in range(rounds):
            # Each round in the opposite order, so that a drift in the machine's speed favours nobody.
            taken = _round(workers, names[:: -1 if number % 2 else 1], job)
            print(" ", "  ".join(f"{name} {taken[name]:.3f}" for name in names), file=sys.stderr)
            for name in names:
                seconds[name].append(taken[name])
    return seconds


def disagreements(expected, found):
    """Every rule must have the same verdict and, if it has a value, the same value."""
    for rule in RULES:
        (passes, value), answer = expected[rule.name], found.get(rule.name)
        if answer is None or answer[0] != passes or not _is_same(rule, value, answer[1]):
            yield f"{rule.name} is {answer}, not {expected[rule.name]}"


def _is_same(rule, expected, found):
    # Engines round an average in their own ways.
    return found is None or math.isclose(float(found), expected, rel_tol=1e-7 if rule.kind == "avg" else 1e-14)


def _round(workers, names, job):
    replies = {name: workers[name](job) for name in names}
    for name, reply in replies.items():
        if different := list(disagreements(replies[REFERENCE]["answers"], reply["answers"])):
            raise RaceError(f"{name} disagrees with hand-written SQL: {'; '.join(different)}")
    return {name: reply["seconds"] for name, reply in replies.items()}


@contextmanager
def _worker(name, folder):
    folder.mkdir(parents=True)
    log, command = folder / "log", [programs(name) / "python", "-m", "benchmarks.peers.worker", name]
    own = variables() | {"AIRFLOW_HOME": str(folder), "PYTHONPATH": str(_ROOT)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with log.open("w") as output, subprocess.Popen(command, cwd=folder, env=own, stderr=output, **pipes) as process:

        def ask(job):
            print(json.dumps(asdict(replace(job, folder=folder)), default=str), file=process.stdin, flush=True)
            if not (reply := process.stdout.readline()):
                raise RaceError(f"{name} failed. Its log ends:\n{log.read_text()[-3000:]}")
            return json.loads(reply)

        yield ask
