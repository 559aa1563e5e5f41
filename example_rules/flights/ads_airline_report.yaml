table: ads_airline_report
asset:
  business_owner: flight-ops
rules:
  - name: airlines reported
    check: row_count
    expect: value >= 10
  - name: flights, week on week
    check: sum
    column: flights
    baseline: 7d
    strength: weak
    orange: change > 10%
