"""From a URL or an address to a source. Nothing here imports a driver."""

import re
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.warehouses import DRIVERS, ENGINES, known_dialect
from airflow_dq_provider.warehouses.source import Address, Source

FILE_DIALECTS = ("sqlite", "duckdb")
_SCHEMES = "postgresql://, mysql://, starrocks://, sqlite:///, duckdb:///, hive://, spark:// or trino://"
_SECRET_OPTION = re.compile(r"passw|pwd|secret|token", re.IGNORECASE)
_FIRST_SEARCHED_SCHEMA = re.compile(r'search_path=(?:"?\$user"?,)?"?([^,"\s]+)')
# Options that say which server is meant, and so belong to its identity.
_PLACE_OPTIONS = ("host", "hostaddr", "port", "dbname", "service", "unix_socket")


def source_from_url(url: str) -> Source:
    """Raises UsageError, which never repeats the URL: a malformed one can hold a password anywhere."""
    scheme, separator, rest = url.strip().partition("://")
    try:
        dialect = known_dialect(scheme.partition("+")[0] if separator else "")
    except UsageError:
        raise UsageError(f"a warehouse's URL starts with {_SCHEMES}") from None
    if dialect in FILE_DIALECTS:
        path, _, _ = rest.partition("?")
        if not path.startswith("/") or path[1:] in {"", ":memory:"}:
            raise UsageError(f"name a file: {dialect}:///relative/path or {dialect}:////absolute/path")
        file = Path(unquote(path[1:])).expanduser().resolve()
        return source_at(f"{dialect}:///{file}", dialect, Address(database=str(file)))
    address, place = _server_address(dialect, rest)
    name = f"{'postgresql' if dialect == 'postgres' else dialect}://{place}"
    return source_at(name, dialect, address, is_declared=DRIVERS[dialect] != dialect)


def source_at(name: str, dialect: str, address: Address, *, is_declared: bool = False) -> Source:
    catalog, database = _defaults(dialect, address)
    options = (str(value) for key, value in address.options.items() if value and _SECRET_OPTION.search(key))
    return Source(
        name,
        dialect,
        database,
        lambda purpose: ENGINES[dialect].connect(address, purpose),
        catalog,
        is_declared,
        tuple(filter(None, (address.password, *options))),
    )


def _defaults(dialect: str, address: Address) -> tuple[str, str]:
    """Return the catalog and the database of a bare table name."""
    match DRIVERS[dialect]:
        case "postgres":
            searched = _FIRST_SEARCHED_SCHEMA.search(str(address.options.get("options", "")))
            return address.database, searched[1] if searched else "public"
        case "sqlite":
            return "", "main"
        case "duckdb":
            return Path(address.database).name.lstrip(".").partition(".")[0], "main"
        case "hive":
            return "spark_catalog", address.database or "default"
        case "mysql":
            return "default_catalog", address.database
    return address.catalog, address.database


def _server_address(dialect: str, rest: str) -> tuple[Address, str]:
    """Return the address, and its spelling without credentials."""
    try:
        parts = urlsplit(f"//{rest}")
        port = parts.port
        if "@" in parts.path + parts.fragment or ("@" in parts.query and not parts.path):
            raise ValueError
    except ValueError:
        raise UsageError(
            "the warehouse's URL has a bad host or port; in a password, write / ? # [ ] as %2F %3F %23 %5B %5D"
        ) from None
    options, path = dict(parse_qsl(parts.query)), unquote(parts.path).strip("/")
    if not parts.hostname and dialect != "postgres" and "unix_socket" not in options:
        raise UsageError(f"the warehouse's URL names no host: {dialect}://user@host:port/database")
    catalog, _, database = path.partition("/") if dialect == "trino" else ("", "", path)
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    address = Address(unquote(parts.hostname or ""), port, user, password, database, catalog, options)
    place = parts.netloc.rpartition("@")[2].lower() + (f"/{path}" if path else "")
    query = "&".join(f"{key}={options[key]}" for key in _PLACE_OPTIONS if key in options)
    return address, f"{place}?{query}" if query else place
