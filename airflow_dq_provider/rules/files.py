"""Finds the files of a rules folder. Every DAG parse uses this, so it imports no model of what they hold."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from airflow_dq_provider.rules.documents import YAML_SUFFIXES
from airflow_dq_provider.rules.problems import Place, Problems

SHARED, BINDINGS = "dq", "bindings"
_SETTLED_SECONDS = 2


def files_named(folder: Path, stem: str, problems: Problems) -> list[Path]:
    """The folder's own YAML files with this name, in any letter case."""
    names = {stem + suffix for suffix in YAML_SUFFIXES}
    try:
        status = folder.stat()
        # A folder that changed a moment ago may change again within one tick of its clock.
        listing = _listing if time.time() - status.st_ctime > _SETTLED_SECONDS else _listing.__wrapped__
        return [folder / name for name in listing(folder, frozenset(names), (status.st_ino, status.st_ctime_ns))]
    except PermissionError:  # a folder may allow entry and no listing
        return [path for name in sorted(names) if (path := folder / name).exists()]
    except OSError as error:
        problems.add(f"the rules folder cannot be read: {error.strerror}", Place(str(folder)))
        return []


@lru_cache(maxsize=256)
def _listing(folder: Path, names: frozenset[str], version: object) -> list[str]:
    """Each gate of a DAG file asks, and a folder may hold thousands of files."""
    return sorted(name for name in os.listdir(folder) if name.lower() in names)  # noqa: PTH208


def may_publish(path: Path, rules_folder: Path | None) -> bool:
    """Whether the word is in a rule file or in a dq.yaml over it. Much cheaper than loading the rules."""
    folders = {*path.absolute().parents, rules_folder or path.parent}
    for file in (path, *(file for folder in folders for file in files_named(folder, SHARED, Problems()))):
        with suppress(OSError):
            if file.is_dir() or (file.is_file() and b"publish" in file.read_bytes().lower().replace(b"\0", b"")):
                return True
    return False


def is_rule_file(path: Path) -> bool:
    name = path.name.lower()
    return name.endswith(YAML_SUFFIXES) and name.rpartition(".")[0] not in {SHARED, BINDINGS}


def rule_files(folder: Path, problems: Problems) -> Iterator[Path]:
    """In order of name. Hidden files and folders are passed over, and links are followed once."""

    def refuse(error: OSError) -> None:
        problems.add(f"cannot be read: {error.strerror}", Place(str(error.filename)))

    seen = set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from filter(is_rule_file, (Path(parent, name) for name in sorted(files) if not name.startswith(".")))
