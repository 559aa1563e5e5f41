"""Real servers for the tests, on loopback.

Each engine's module has ``serve(folder)``, a context manager that installs the server if it is missing, starts it
with its data in ``folder``, yields its URL, and stops it.
"""

ENGINES = ("postgres", "mysql", "spark", "hive", "trino")


def url_variable(engine):
    """The environment variable that points the tests at a server that is already running."""
    return f"DQ_TEST_{engine.upper()}_URL"
