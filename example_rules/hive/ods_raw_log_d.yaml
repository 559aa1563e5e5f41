table: ods_raw_log_d
rules:
  - name: logs arrived
    check: row_count
    expect: value > 0
