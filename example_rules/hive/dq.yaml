# What every monitor in this folder shares.
defaults:
  conn_id: hiveserver2_default
  partition: dt=$[yyyymmdd-1]
  timezone: Asia/Shanghai

templates:
  unique_uid:
    name: uid is unique
    check: duplicate_count
    column: uid
    strength: weak
    expect: value < 1
