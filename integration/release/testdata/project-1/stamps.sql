ALTER TABLE raw.customers SET OPTIONS (labels = [('dualrun_created', '{created raw.customers}'), ('dualrun_epoch', '1'),
  ('dualrun_source', '5e0c2b37dbc815c46addf1356aae8dcb'), ('dualrun_state', 'tm4orb2qgrgqcqkxt5t63f6spb')]);

ALTER TABLE raw.orders SET OPTIONS (labels = [('dualrun_created', '{created raw.orders}'), ('dualrun_epoch', '1'),
  ('dualrun_source', 'c52aaaad0068550732dc5a685d74c1d9'), ('dualrun_state', 'tm4orb2qgrgqcqkxt5t63f6spb')]);
CREATE TABLE dualrun_ops.stamp_raw_orders_17b556f4ba0fb263 AS SELECT 'release-1.raw.orders' AS table_name, {created raw.orders} AS created,
  'tm4orb2qgrgqcqkxt5t63f6spb' AS state, 'c52aaaad0068550732dc5a685d74c1d9' AS source, 2 AS epoch;

ALTER TABLE raw.accounts SET OPTIONS (labels = [('dualrun_created', '{created raw.accounts}'), ('dualrun_epoch', '1'),
  ('dualrun_source', 'b53284f207fa4f875f93b9bbbaf54948'), ('dualrun_state', 'tm4orb2qgrgqcqkxt5t63f6spb')]);
CREATE TABLE dualrun_ops.stamp_raw_accounts_1b879b816bc0ac99 AS SELECT 'release-1.raw.accounts' AS table_name, {created raw.accounts} AS created,
  'tm4orb2qgrgqcqkxt5t63f6spb' AS state, 'b53284f207fa4f875f93b9bbbaf54948' AS source, 2 AS epoch;

ALTER TABLE raw.parcels SET OPTIONS (labels = [('dualrun_created', '{created raw.parcels}'), ('dualrun_epoch', '1'),
  ('dualrun_source', '3ba878f7d60c3b7c4c24db90f419d1a1'), ('dualrun_state', 'tm4orb2qgrgqcqkxt5t63f6spb')]);
CREATE TABLE dualrun_ops.stamp_raw_parcels_2f5674d5fc28d89c AS SELECT 'release-1.raw.parcels' AS table_name, {created raw.parcels} AS created,
  'tm4orb2qgrgqcqkxt5t63f6spb' AS state, '3ba878f7d60c3b7c4c24db90f419d1a1' AS source, 3 AS epoch;
