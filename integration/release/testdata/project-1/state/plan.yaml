version: 1
gate: {clean_cycles: 2, min_gap: 0s, max_gap: 876000h}
tables:
  - {source: shop.orders, target: raw.orders, view: mart.orders, wave: 1, key: [id], merge: {by: watermark, column: updated_at}}
  - {source: shop.customers, target: raw.customers, view: shop.customers, wave: 1, key: [id]}
  - {source: shop.accounts, target: raw.accounts, wave: 2, key: [id], merge: {by: changes, from: "s3://lake/events/accounts"}}
  - {source: shop.parcels, target: raw.parcels, wave: 3, key: [id], merge: {by: changes, from: "s3://lake/events/parcels"}}
