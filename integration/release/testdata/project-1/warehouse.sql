CREATE SCHEMA shop; CREATE SCHEMA mart; CREATE SCHEMA raw; CREATE SCHEMA dualrun_ops;

CREATE TABLE shop.orders (id INT64, amount NUMERIC, updated_at TIMESTAMP);
INSERT INTO shop.orders VALUES (1, 10.5, '2026-12-01 10:00:00'), (2, 0.01, '2026-12-02 10:00:00'), (3, 7, '2026-12-03 10:00:00');
CREATE TABLE shop.customers_dualrun_old (id INT64, name STRING);
INSERT INTO shop.customers_dualrun_old VALUES (1, 'Zoë'), (2, NULL);
CREATE TABLE shop.accounts (id INT64, balance INT64);
INSERT INTO shop.accounts VALUES (1, 11);
CREATE TABLE shop.parcels (id INT64, grams INT64);
INSERT INTO shop.parcels VALUES (1, 10), (2, 20);

CREATE TABLE raw.orders (id INT64, amount NUMERIC(38, 9), updated_at TIMESTAMP);
INSERT INTO raw.orders SELECT * FROM shop.orders;
CREATE TABLE raw.customers AS SELECT * FROM shop.customers_dualrun_old;
CREATE TABLE raw.accounts AS SELECT * FROM shop.accounts;
CREATE TABLE raw.parcels AS SELECT * FROM shop.parcels;

CREATE TABLE raw._dualrun_history_raw_accounts_359aa29c14dfadbc (_dualrun_key STRING, _dualrun_position STRING, _dualrun_time INT64) CLUSTER BY _dualrun_key;
INSERT INTO raw._dualrun_history_raw_accounts_359aa29c14dfadbc VALUES ('1', '1d5k1', 1798891200000), ('2', '1d5u0', 1798891200000);
CREATE TABLE raw._dualrun_history_raw_parcels_a56ea47501547f94 (_dualrun_key STRING, _dualrun_position STRING, _dualrun_time INT64) CLUSTER BY _dualrun_key;
INSERT INTO raw._dualrun_history_raw_parcels_a56ea47501547f94 VALUES ('2', '1d6e1', 1798891200000);

CREATE TABLE dualrun_ops.reconciliation (checked_at TIMESTAMP, run STRING, table_name STRING, target_name STRING, wave INT64, status STRING,
  source_rows INT64, target_rows INT64, differing_chunks INT64, message STRING) PARTITION BY DATE(checked_at) CLUSTER BY table_name, status;

CREATE VIEW mart.orders AS SELECT `id`, `amount`, `updated_at` FROM `release-1.raw.orders` AS dualrun_row;
CREATE VIEW shop.customers AS SELECT `id`, `name` FROM `release-1.raw.customers` AS dualrun_row;
