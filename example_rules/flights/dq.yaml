# What the demo's monitors share. `dq demo` makes both connections.
defaults:
  conn_id: flights
  partition: dt=$[yyyy-mm-dd]
  timezone: UTC
  notify:
    - channel: webhook
      conn_id: demo_receiver
      when: [strong_red, strong_error]
  asset:
    owner: data-eng
    team: flight-data
    department: data
