"""Keeps a contestant imported in a process of its own, and times it there.

It reads a job as a line of JSON, and answers with a line of JSON. The peers' environments run this.
"""

import json
import os
import sys
import time
from importlib import import_module
from pathlib import Path

from benchmarks.peers.rules import Job


def main(name):
    # What a contestant prints goes to the log.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    contestant, prepared = import_module(f"benchmarks.peers.contestants.{name}"), (None, None)
    for line in sys.stdin:
        if prepared[0] != line:
            job = json.loads(line)
            prepared = line, contestant.prepare(Job(**job | {"folder": Path(job["folder"])}))
        started = time.perf_counter()
        answers = prepared[1]()
        seconds = time.perf_counter() - started
        print(json.dumps({"seconds": seconds, "answers": answers}, default=float), file=replies, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
