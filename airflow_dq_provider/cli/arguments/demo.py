"""The arguments of `dq demo`."""

import argparse
from pathlib import Path
from typing import Any

from airflow_dq_provider.cli.arguments.common import add_command

_HIGHEST_PORT = 65535


def add_demo_command(commands: Any) -> None:
    demo = add_command(commands, "demo", "demo:demo", "Watch gates stop a bad day of real flights", json=False)
    demo.add_argument("--ui", action="store_true", help="then serve Airflow's pages on loopback, until Ctrl-C")
    demo.add_argument("--port", type=_port, default=0, help="Airflow's port (default: any that is free)")
    demo.add_argument("--folder", type=Path, default=Path(".demo"), help="where it keeps its files (default: .demo)")


def _port(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= _HIGHEST_PORT:
        raise argparse.ArgumentTypeError(f"'{text}' is not a port from 1 to {_HIGHEST_PORT}")
    return int(text)
