"""Start a server process, wait for it, and stop it with everything that it started."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

HOST = "127.0.0.1"
# The quick compiler and the simplest collector: the tests need a fast start and tiny queries, not throughput.
QUICK_JVM = ("-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256m", "-XX:-UsePerfData", "-Duser.timezone=UTC")


class ServerError(Exception):
    """A server could not be installed or started, or did not do what was awaited."""


def free_port():
    """A port for a server that sets SO_REUSEADDR, as all of ours do. Without one, it refuses connections.

    It stays bound for the life of this process, or the system could give it to another while the server starts.
    """
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind((HOST, 0))
    port = holder.getsockname()[1]
    # Only Linux lets a server listen beside the holder.
    if sys.platform == "linux":
        holder.detach()
    holder.close()
    return port


def run(command, **options):
    """Run a set-up command to its end and return its output."""
    command = [str(word) for word in command]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    except FileNotFoundError:
        raise ServerError(f"{command[0]} is not installed") from None
    if done.returncode:
        raise ServerError(f"{' '.join(command)} failed:\n{(done.stdout + done.stderr)[-3000:]}")
    return done.stdout


def stop(process, patience=10):
    """End a ``psutil.Process`` and its descendants: by request first, by force after ``patience`` seconds."""
    with suppress(psutil.NoSuchProcess):
        family = [process, *process.children(recursive=True)]
        process.terminate()
        deadline = time.monotonic() + patience
        while is_alive(process) and time.monotonic() < deadline:
            time.sleep(0.05)
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Server:
    """A running process whose output goes to ``log``."""

    def __init__(self, process, log):
        self.process = process
        self.log = log

    def failure(self, reason):
        return ServerError(f"{self.log.stem} {reason}. Its log ends:\n{self.log.read_text(errors='replace')[-3000:]}")

    def require_alive(self):
        if self.process.poll() is not None:
            raise self.failure(f"exited with code {self.process.returncode}")

    def wait_until(self, probe, timeout=400):
        """Call ``probe`` until it stops raising."""
        deadline = time.monotonic() + timeout
        while True:
            self.require_alive()
            try:
                return probe()
            except Exception as error:
                if time.monotonic() > deadline:
                    raise self.failure(f"was not ready after {timeout} s ({error})") from error
            time.sleep(0.25)


@contextmanager
def running(command, log, patience=10, **options):
    """Keep ``command`` running, in the folder of its ``log``, for the length of the block."""
    with log.open("ab") as output:
        process = psutil.Popen(
            [str(word) for word in command],
            cwd=log.parent,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            **options,
        )
    try:
        yield Server(process, log)
    finally:
        stop(process, patience)
        process.wait()
