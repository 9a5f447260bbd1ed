version: 1
gate:
  clean_cycles: 4
  min_gap: 90m
  max_gap: 48h
  month_ends: 1
  signoffs: [controller]
  decommission: {clean_cycles: 7, soak: 72h, signoffs: [owner]}
calendar: {zone: Europe/Berlin, period_ends: [2027-01-30, 2027-02-27], holidays: [2027-02-01], weekend: [friday, saturday], close_days: 2, switch_days: 1}
waves:
  2: {after: [1], finance: true, gate: {clean_cycles: 10}}
tables:
  - {source: public.plain, target: raw.plain}
  - source: '"odd.schema".payment'
    target: other-project.raw.payment
    view: public.payment
    wave: 1
    size_mb: 300
    key: [id, line]
    partition: paid_at
    partition_by: month
    cluster: [shop]
    load: {from: gs://unloads/payment, position: 0/16B3748}
    merge: {by: watermark, column: updated_at, overlap: 2h, append_only: true, partition_fixed: true}
    live: true
    freshness: {limit: 26h}
    columns:
      "net amount (€)": {name: net_amount, type: "NUMERIC(12,2)", round: true}
      paid_at: {zone: Europe/Berlin, out_of_range: clamp}
      until: {out_of_range: set_null}
      mail: {personal: true, trim: true, empty_to_null: true}
      scan: {exclude: kept in the archive}
  - source: public.orders
    target: marts.orders
    wave: 2
    load: none
    merge: {by: none}
    level: hash
    rotate: 7
    group_by: [shop]
    where: {source: at < @as_of, target: "`at` < @as_of"}
    freshness: {column: at, limit: 1h}
    accept:
      - {column: city, cause: trailing_space, reason: padded, owner: crm, ticket: DW-1}
      - {column: rate, tolerance: 0.00005, reason: four places, owner: treasury, ticket: DW-2}
      - {chunk: 2024-02-01..2024-02-29, reason: restated, owner: finance, ticket: DW-3}
  - {source: cdc.files, target: raw.files, key: [id], level: count, where: id > 0, merge: {by: changes, from: gs://landing/cdc, encodings: {seen: millis, scan: hex}}}
  - {source: cdc.table, target: raw.table, key: [id], merge: {by: changes, table: landing.events}}
  - {source: cdc.stream, target: raw.stream, key: [id], partition: day, merge: {by: changes, stream: projects/p/locations/l/streams/s}}
  - source: files.payments
    target: raw.payments
    files: {schema: s.json, encoding: windows-1252, separator: tab, quote: none, escape: backslash, header: false, skip_lines: 0, skip_last: 1,
      blank_rows: skip, null_marker: '\N', decimal_mark: comma, date_order: dmy, first_year: 1950, rows: 16049, sums: {amount: 67416.510}}
metrics:
  - name: finance.revenue
    wave: 2
    source: SELECT day, margin FROM sales
    target: SELECT day, margin FROM raw.sales
    key: [day]
    places: {margin: 4}
    columns: {day: {type: STRING}}
    accept: [{column: margin, cause: rounding, reason: averaged, owner: finance, ticket: DW-4}]
