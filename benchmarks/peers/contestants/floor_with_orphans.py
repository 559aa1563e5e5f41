"""The floor, but for the foreign key, which it checks as the product does."""

from benchmarks.peers.contestants import floor


def prepare(job):
    return floor.prepare(job, trusted_kinds=("duplicates",))
