table: ods_flights
asset:
  business_owner: flight-ops
  catalog: operations/flights
  level: A2
  lifecycle_days: 93
rules:
  - name: flights arrived
    check: row_count
    baseline: 7d
    orange: drop > 10%
    red: drop > 50%
  - name: flights departed
    description: A flight has no departure time if it was cancelled, or if the feed broke.
    check: null_count
    column: dep_time
    orange: value > 5%
    red: value > 25%
  - name: no flight twice
    check: duplicate_count
    columns: [carrier, flight, origin]
  - name: known destinations
    check: orphan_count
    column: dest
    other: {table: dim_airports, column: faa}
    strength: weak
    orange: value > 3%
