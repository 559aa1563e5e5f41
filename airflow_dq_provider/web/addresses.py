"""Addresses of the pages, and of Airflow's own. Tasks import this, so it imports next to nothing."""

from importlib.metadata import version
from urllib.parse import quote, urlencode

ROUTE = "data-quality"


def with_query(path: str, /, **parameters: object) -> str:
    """Leaves out the parameters that are None or empty."""
    query = urlencode({name: value for name, value in parameters.items() if value not in {None, ""}})
    return f"{path}?{query}" if query else path


def frames_any_page() -> bool:
    """From 3.4, Airflow's address holds that of the page in its frame. Before, the frame opens at the overview."""
    return tuple(map(int, version("apache-airflow-core").split(".")[:2])) >= (3, 4)


def task_instance_path(dag_id: str, run_id: str, task_id: str, map_index: int) -> str:
    parts = ["dags", dag_id, "runs", run_id, "tasks", task_id, *(["mapped", str(map_index)] if map_index >= 0 else [])]
    return "/".join(quote(part, safe="") for part in parts)
