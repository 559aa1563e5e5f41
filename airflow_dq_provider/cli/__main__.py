"""`python -m airflow_dq_provider.cli` is `dq`."""

from airflow_dq_provider.cli import main

raise SystemExit(main())
