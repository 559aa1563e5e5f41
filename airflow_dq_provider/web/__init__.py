"""The pages inside Airflow, and their JSON API."""
