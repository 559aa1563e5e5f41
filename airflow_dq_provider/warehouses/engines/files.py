"""What the engines whose database is a file share."""

from pathlib import Path

from airflow_dq_provider.model.errors import CheckError

LOCK_SECONDS = 5.0


def existing_file(path: str) -> Path:
    """A driver would create a missing file, and the mistake would then look like missing tables."""
    file = Path(path).expanduser().resolve()
    if not file.is_file():
        raise CheckError(f"the database file {file} does not exist" if path else "the connection names no file")
    return file
