"""The plugin. Airflow imports it in every task and every DAG parse, so it imports nothing heavy."""

from airflow.sdk.lineage import HookLineageReader
from airflow.sdk.plugins_manager import AirflowPlugin

from airflow_dq_provider import settings
from airflow_dq_provider.integration import web
from airflow_dq_provider.integration.listener.hooks import LineageListener


class DataQualityPlugin(AirflowPlugin):
    name = "data_quality"
    listeners = [LineageListener()] if settings.lineage_listener() else []
    # Hooks report their SQL only while some plugin has a reader.
    hook_lineage_readers = [HookLineageReader] if listeners else []
    fastapi_apps = web.fastapi_apps()
    external_views = web.external_views()
