"""`airflow dq ...`, which hands its arguments to `dq`."""

import argparse
import os
import sys
from contextlib import redirect_stdout
from typing import Any


def get_commands() -> list[Any]:
    from airflow.cli.cli_config import ActionCommand, Arg

    return [
        ActionCommand(
            name="dq",
            help="Data quality: check, explain, release, lineage, health",
            func=_run,
            args=(_PassThrough(Arg(("arguments",), nargs=argparse.REMAINDER)),),  # type: ignore[arg-type, no-untyped-call]
        )
    ]


class _PassThrough:
    """An argument that also takes `--help` away from Airflow's parser."""

    def __init__(self, argument: Any) -> None:
        self._argument = argument
        self.flags = argument.flags

    def add_to_parser(self, parser: argparse.ArgumentParser) -> None:
        parser.prefix_chars = "\0"
        parser._option_string_actions.clear()
        self._argument.add_to_parser(parser)


def _run(namespace: argparse.Namespace) -> None:
    from airflow_dq_provider.cli import main

    # Airflow's log already goes to standard output, where it would spoil JSON. It is sent to standard error.
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, buffering=1) as output, redirect_stdout(output):
        os.dup2(2, 1)
        raise SystemExit(main(namespace.arguments, program="airflow dq"))
