table: rpt_user_info_d
rules:
  - template: unique_uid
  - name: users, week on week
    check: row_count
    strength: weak
    baseline: 7d
    orange: change > 0.1%
    red: change > 50%
