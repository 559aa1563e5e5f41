"""One query for each rule, one after another."""

from benchmarks.peers.contestants import floor
from benchmarks.peers.rules import RULES


def prepare(job):
    queries = [([rule], floor.query(rule, job)) for rule in RULES]
    return lambda: floor.judge(floor.measure(queries, job, connections=1))
