"""The one way in which a test waits."""

import time

# Only a test that is going to fail waits this long, so it may as well be enough for a starved machine.
PATIENCE = 300


def wait_for(condition, description, *, seconds=PATIENCE, pause=0.05):
    """Poll `condition` and return its first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited {seconds} s for {description}"
        time.sleep(pause)
    return value
