"""The DAGs as the scheduler has them, or as their files give them now."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from airflow_dq_provider.model.errors import DataQualityError, UsageError
from airflow_dq_provider.model.secrets import hide_secrets


class AirflowDatabaseError(DataQualityError):
    """Airflow's own database cannot be read."""


@dataclass(frozen=True)
class KnownDags:
    ids: Collection[str]
    loaded: Mapping[str, Any]  # at least those that were asked for
    paused: Collection[str]
    import_errors: Collection[str]


def database_fault(error: Exception) -> str:
    return hide_secrets(str(getattr(error, "orig", None) or error)).splitlines()[0]


def dags_in_database(wanted: Collection[str]) -> KnownDags:
    from airflow.models.dag import DagModel
    from airflow.models.dagbag import DBDagBag
    from airflow.models.errors import ParseImportError
    from airflow.utils.session import create_session
    from sqlalchemy import select
    from sqlalchemy.exc import SQLAlchemyError

    bag = DBDagBag(load_op_links=False)
    current = select(DagModel.dag_id, DagModel.is_paused).filter_by(is_stale=False, has_import_errors=False)
    try:
        with create_session() as session:
            is_paused = {row.dag_id: row.is_paused for row in session.execute(current)}
            dags = {one: bag.get_latest_version_of_dag(one, session=session) for one in wanted if one in is_paused}
            errors = [text or "" for text in session.scalars(select(ParseImportError.stacktrace))]
    except (SQLAlchemyError, RuntimeError) as error:  # the latter where only Airflow's core may open it
        raise AirflowDatabaseError(f"Airflow's database cannot be read: {database_fault(error)}") from None
    paused = {dag_id for dag_id in is_paused if is_paused[dag_id]}
    return KnownDags(is_paused.keys(), {dag_id: dag for dag_id, dag in dags.items() if dag}, paused, errors)


def dags_in_files(path: Path) -> KnownDags:
    from airflow.dag_processing.dagbag import BundleDagBag

    if not path.exists():
        raise UsageError(f"--dags: there is no file or folder {path}")
    path = path.absolute()
    bag = BundleDagBag(dag_folder=path, bundle_path=path if path.is_dir() else path.parent, load_op_links=False)
    return KnownDags(bag.dags.keys(), bag.dags, (), list(bag.import_errors.values()))
