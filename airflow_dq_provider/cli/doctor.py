"""`dq doctor`."""

from argparse import Namespace
from collections import Counter
from dataclasses import asdict

from airflow_dq_provider.cli.output import print_json, print_table, warnings_to_stderr
from airflow_dq_provider.model.values import counted


def doctor(arguments: Namespace) -> int:
    with warnings_to_stderr():
        from airflow_dq_provider.integration.doctor import examine
        from airflow_dq_provider.integration.doctor.findings import Level

        findings = examine(connect=not arguments.no_connect)
    levels = Counter(finding.level for finding in findings)
    if arguments.json:
        print_json({"ok": not levels[Level.FAULT], "findings": list(map(asdict, findings))})
    else:
        rows: list[tuple[str, str, str]] = []
        for finding in findings:
            rows.append((finding.level, finding.area, finding.message))
            rows += [("", "", finding.remedy)] if finding.remedy else []
        print_table(["State", "Area", "Finding"], rows)
        print(f"{counted(levels[Level.FAULT], 'fault')}, {counted(levels[Level.WARNING], 'warning')}.")
    return int(bool(levels[Level.FAULT]))
