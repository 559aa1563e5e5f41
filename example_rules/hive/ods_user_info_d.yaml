table: ods_user_info_d
rules:
  - name: users arrived
    check: row_count
    expect: value > 0
  - template: unique_uid
