# Reconciles a day of orders in Hive with the database that they were copied from.
table: ods_orders_d
conn_id: hiveserver2_default
partition: dt=$[yyyymmdd-1]
timezone: Asia/Shanghai
rules:
  - name: as many orders as the shop has
    check: cross_table_diff
    other: &shop
      table: orders
      conn_id: shop
      partition: created_at=$[yyyy-mm-dd-1]
  - name: every order is unchanged
    check: cross_table_diff
    keys: [order_id]
    columns: [uid, amount]
    other: *shop
