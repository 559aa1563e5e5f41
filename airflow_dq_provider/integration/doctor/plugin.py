"""Whether Airflow has loaded the plugin and the cluster policy, and takes the settings."""

from collections.abc import Iterator
from importlib.metadata import version

from airflow import plugins_manager
from airflow.settings import get_policy_plugin_manager

from airflow_dq_provider import settings
from airflow_dq_provider.integration.bindings import policy as bindings_policy
from airflow_dq_provider.integration.doctor.findings import Area, Finding
from airflow_dq_provider.model.errors import UsageError

_PLUGIN, _SETTINGS = Area("plugin"), Area("settings")
_PLUGIN_NAME = "data_quality"
_REINSTALL = "Install airflow-dq-provider with pip into Airflow's own environment, and restart every component."


def examine_plugin() -> Iterator[Finding]:
    if any(plugin["name"] == _PLUGIN_NAME for plugin in plugins_manager.get_plugin_info(["source"])):
        yield _PLUGIN.ok(f"Airflow {version('apache-airflow-core')} has loaded the plugin")
    else:
        causes = [error for name, error in plugins_manager.get_import_errors().items() if "airflow_dq_provider" in name]
        message = "Airflow has not loaded the plugin, so there are no pages and no lineage"
        yield _PLUGIN.fault(": ".join([message, *causes]), _REINSTALL)

    policies = get_policy_plugin_manager().hook.dag_policy.get_hookimpls()
    if any(policy.plugin is bindings_policy for policy in policies):
        yield _PLUGIN.ok("Airflow has loaded the cluster policy")
    else:
        yield _PLUGIN.fault("Airflow has not loaded the cluster policy, so bindings.yaml adds no gate", _REINSTALL)

    if not settings.lineage_listener():
        yield _SETTINGS.warning(
            "the listener is off: no lineage is recorded, and a producer that runs again leaves its partition clear",
            "Remove [data_quality] lineage_listener, unless that is intended.",
        )
    try:
        settings.parallel_queries()
    except UsageError as error:
        yield _SETTINGS.fault(str(error), "Correct the setting, or remove it.")
