# Business metrics, day on day and week on week. The worse of the two decides.
table: ods_orders_d
conn_id: hiveserver2_default
partition: dt=$[yyyymmdd-1]
timezone: Asia/Shanghai
rules:
  - name: daily active users
    check: custom_sql
    sql: SELECT COUNT(DISTINCT uid) FROM ${tableName} WHERE dt = '$[yyyymmdd-1]'
    baseline: [1d, 7d]
    orange: change > 20%
    red: drop > 50%
  - name: GMV
    check: custom_sql
    sql: SELECT SUM(amount) FROM ${tableName} WHERE dt = '$[yyyymmdd-1]'
    baseline: [1d, 7d]
    orange: change > 20%
    red: drop > 50% or rise > 300%
  - name: next-day retention
    check: custom_sql
    strength: weak
    sql: |
      SELECT COUNT(came_back.uid) / NULLIF(COUNT(*), 0)
      FROM (SELECT DISTINCT uid FROM ${tableName} WHERE dt = '$[yyyymmdd-2]') active
      LEFT JOIN (SELECT DISTINCT uid FROM ${tableName} WHERE dt = '$[yyyymmdd-1]') came_back
        ON came_back.uid = active.uid
    baseline: [1d, 7d]
    orange: drop > 10%
    red: drop > 30%
