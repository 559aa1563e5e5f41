"""The `dq` command."""

import io
import os
import sys
from collections.abc import Sequence

from airflow_dq_provider.cli.parser import Command, build_parser, load_command
from airflow_dq_provider.model.errors import DataQualityError, UsageError
from airflow_dq_provider.model.garbage import collector_paused


def main(arguments: Sequence[str] | None = None, program: str = "dq") -> int:
    """Return the exit status: 0 not blocked, 1 blocked or not checked, 2 bad usage or bad rules."""
    namespace = build_parser(program).parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # the locale may lack a name's characters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        load = _load_for_good if arguments is None else load_command
        status = load(namespace.command)(namespace) or 0
        sys.stdout.flush()
        return status
    except DataQualityError as error:
        print(f"{program}: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as under `| head`
        # Or Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def _load_for_good(target: str) -> Command:
    """Modules live as long as the process, and searching them for garbage takes a fifth of a short run."""
    with collector_paused(for_good=True):
        return load_command(target)
