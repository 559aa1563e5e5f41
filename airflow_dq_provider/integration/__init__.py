"""The parts that import Airflow, other than what DAG authors import."""
