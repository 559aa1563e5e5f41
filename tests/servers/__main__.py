"""Keep servers running until interrupted, and print the lines that point the tests at them."""

import argparse
import importlib
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

from tests.servers import ENGINES, url_variable
from tests.servers.process import ServerError, is_alive


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.servers", description=__doc__)
    parser.add_argument("engines", nargs="+", choices=ENGINES)
    parser.add_argument("--owner", type=int, metavar="PID", help="also stop when this process ends")
    arguments = parser.parse_args()
    owner = psutil.Process(arguments.owner)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        for engine in arguments.engines:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=f"dq-{engine}-")))
            url = stack.enter_context(importlib.import_module(f"tests.servers.{engine}").serve(folder))
            print(f"export {url_variable(engine)}={url}", flush=True)
        while is_alive(owner):
            time.sleep(1)


try:
    main()
except ServerError as error:
    sys.exit(str(error))
except KeyboardInterrupt:
    pass
