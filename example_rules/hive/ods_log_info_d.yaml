table: ods_log_info_d
rules:
  - name: logs were parsed
    check: row_count
    expect: value != 0
