"""The plugin. Airflow imports it in every task and every DAG parse, so it imports nothing heavy."""

from airflow.sdk.plugins_manager import AirflowPlugin


class DataQualityPlugin(AirflowPlugin):
    name = "data_quality"
