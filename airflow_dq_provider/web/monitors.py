"""The rules folder's monitors. A large folder takes long to read, so that happens beside the requests."""

import threading
import time
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from airflow_dq_provider.checks.monitors import load_despite_problems
from airflow_dq_provider.rules.files import rule_files
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.rules.problems import Problems

_RESCAN_SECONDS = 30


class Monitors:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._by_name: dict[str, list[Monitor]] = {}
        self._versions: dict[Path, int] | None = None
        self._next_scan = 0.0
        self._scanning = threading.Lock()
        self.notice = "The rules folder is still being read. Reload to see the rules in it." if folder else None

    def of(self, spellings: Collection[str], conn_ids: Collection[str]) -> list[Monitor]:
        """Only a warehouse can say which table a file means, so this goes by the names and connections seen for it."""
        self.refresh_soon()
        return [
            monitor
            for name in sorted(set(map(_plain, spellings)))
            for monitor in self._by_name.get(name, ())
            if not conn_ids or monitor.conn_id in conn_ids
        ]

    def origin(self, monitor: Monitor) -> str:
        """Without the folder's own path, which a visitor need not know."""
        return str(monitor.origin).removeprefix(f"{self._folder}/")

    def refresh_soon(self) -> None:
        if self._folder and time.monotonic() >= self._next_scan and not self._scanning.locked():
            threading.Thread(target=self.refresh, name="data-quality-rules", daemon=True).start()

    def refresh(self) -> None:
        with self._scanning:
            self._next_scan = time.monotonic() + _RESCAN_SECONDS
            if self._folder is None or (versions := _versions(self._folder)) == self._versions:
                return
            monitors, problems = load_despite_problems(self._folder)
            by_name = defaultdict(list)
            for monitor in monitors:
                by_name[_plain(monitor.table)].append(monitor)
            # The faults are not quoted, since they may be about tables that the visitor has no part in.
            faults = "The rules folder has faults, so rules may be missing here. Run 'dq validate' on it to list them."
            self._by_name, self._versions = by_name, versions
            self.notice = faults if versions and problems else None


def _plain(name: str) -> str:
    return name.lower().replace('"', "").replace("`", "")


def _versions(folder: Path) -> dict[Path, int]:
    """When each file was last written: the rule files, and the dq.yaml files above them."""
    files = list(rule_files(folder, Problems()))
    parents = {parent for file in files for parent in file.parents if parent.is_relative_to(folder)}
    versions = {}
    for file in [*files, *(shared for parent in parents for shared in parent.glob("dq.y*ml"))]:
        with suppress(OSError):
            versions[file] = file.stat().st_mtime_ns
    return versions
