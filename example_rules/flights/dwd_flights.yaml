table: dwd_flights
asset:
  business_owner: flight-ops
  catalog: operations/flights
  level: A2
  column_security: {flight: L1}
  lifecycle_days: 365
rules:
  - name: no flight lost
    check: cross_table_diff
    other: {table: ods_flights, partition: "dt=$[yyyy-mm-dd]"}
  - name: airlines are named
    check: null_count
    column: airline
  - name: delays under 8 hours
    check: invalid_count
    column: delay_minutes
    max: 480
    strength: weak
    orange: value > 0
