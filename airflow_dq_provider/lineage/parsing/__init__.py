"""The SQL lineage parser. Its one door is ``airflow_dq_provider.lineage.parse_lineage``."""
