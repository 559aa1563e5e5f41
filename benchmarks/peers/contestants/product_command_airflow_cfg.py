"""The same, where no variable names the store, so that Airflow's configuration has to be read."""

from benchmarks.peers.contestants import product_command


def prepare(job):
    return product_command.prepare(job, names_store=False)
