package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

func init() { sections["merge"] = benchMerge }

const (
	// salesEvents writes Debezium's JSON without a schema: so many updates of the newest keys, in a shuffled order.
	salesEvents = `COPY (
SELECT NULL AS "before",
	{sale_id: sale_id, sale_date: sale_date - DATE '1970-01-01', store_id: store_id, customer_id: customer_id, sku: sku, quantity: quantity + n %% 7,
		net_amount: (net_amount + n %% 100)::DECIMAL(12,2)::TEXT, tax_rate: tax_rate::TEXT, status: 'refunded', is_online: is_online, note: note,
		updated_at: strftime(updated_at, '%%Y-%%m-%%dT%%H:%%M:%%S.%%fZ')} AS "after",
	{version: '3.0.0.Final', connector: 'postgresql', name: 'shop', ts_ms: epoch_ms(now()) + n, snapshot: 'false', db: 'shop',
		"schema": 'public', "table": 'sales', txId: 1000 + n, lsn: 50000000000 + n * 200, xmin: NULL} AS source,
	'u' AS op, epoch_ms(now()) + n AS ts_ms, NULL AS "transaction", n %% 20 AS part
FROM range(%[1]d) AS events(n) JOIN 'sales.parquet' ON sale_id = %[3]d - n %% %[2]d ORDER BY hash(n)
) TO 'events' (FORMAT json, PARTITION_BY part)`

	mergeByHand = `MERGE INTO raw.sales AS t USING (
SELECT "after".* REPLACE (DATE '1970-01-01' + "after".sale_date AS sale_date), op FROM read_json('events/*/*.json', hive_partitioning = false, columns = {op: 'TEXT', source: 'STRUCT(lsn BIGINT)',
	"after": 'STRUCT(sale_id BIGINT, sale_date INTEGER, store_id BIGINT, customer_id BIGINT, sku TEXT, quantity BIGINT, net_amount DECIMAL(12,2), tax_rate DECIMAL(5,4), status TEXT, is_online BOOLEAN, note TEXT, updated_at TIMESTAMPTZ)'})
QUALIFY row_number() OVER (PARTITION BY "after".sale_id ORDER BY source.lsn DESC) = 1
) AS s ON t.sale_id = s.sale_id WHEN MATCHED AND op = 'd' THEN DELETE
WHEN MATCHED THEN UPDATE SET sale_date = s.sale_date, store_id = s.store_id, customer_id = s.customer_id, sku = s.sku, quantity = s.quantity, net_amount = s.net_amount,
	tax_rate = s.tax_rate, status = s.status, is_online = s.is_online, note = s.note, updated_at = s.updated_at
WHEN NOT MATCHED AND op <> 'd' THEN INSERT VALUES (sale_id, sale_date, store_id, customer_id, sku, quantity, net_amount, tax_rate, status, is_online, note, updated_at)`

	salesPlan = "version: 1\ntables:\n  - {source: public.sales, target: raw.sales, key: [sale_id], partition: sale_date, %s}\n"
	salesSum  = "SELECT count(*), sum(hash(sales)) FROM raw.sales"
)

// salesCopy is a folder with a loaded sales table, and events for it.
type salesCopy string

func newSalesCopy(folder string, rows, events, keys int, merge string) (salesCopy, error) {
	writePlan := func(keys string) error {
		return os.WriteFile(filepath.Join(folder, "plan.yaml"), fmt.Appendf(nil, salesPlan, keys), 0o600)
	}
	if err := cmp.Or(os.MkdirAll(folder, 0o700), writePlan("load: source")); err != nil {
		return "", err
	}
	source := "duckdb://" + filepath.Join(folder, "source.duckdb")
	for _, command := range []*exec.Cmd{
		dualrun(folder, "sql", "--target", source, salesParquet+strconv.Itoa(rows)+") t(i))) TO 'sales.parquet'; CREATE SCHEMA public; CREATE TABLE public.sales AS FROM 'sales.parquet' ORDER BY sale_id"),
		dualrun(folder, "load-history", "--source", source, "--plan", "plan.yaml", "--state", "loaded"),
		dualrun(folder, "sql", "--target", source, fmt.Sprintf(salesEvents, events, keys, rows)),
	} {
		if _, err := measure(command, 0, nil); err != nil {
			return "", err
		}
	}
	return salesCopy(folder), writePlan("load: none, merge: {by: changes, from: events" + merge + "}")
}

// afresh runs dualrun on the table as it was loaded, and gives the table's sum as the output.
func (s salesCopy) afresh(arguments ...string) func() (sample, error) {
	return func() (sample, error) {
		state := filepath.Join(string(s), ".dualrun")
		if err := cmp.Or(os.RemoveAll(state), os.CopyFS(state, os.DirFS(filepath.Join(string(s), "loaded")))); err != nil {
			return sample{}, err
		}
		run, err := measure(dualrun(string(s), arguments...), 0, nil)
		if err != nil {
			return run, err
		}
		sum, err := measure(dualrun(string(s), "sql", salesSum), 0, nil)
		run.stdout = sum.stdout
		return run, err
	}
}

// fromDatastream is the merge of as many of Datastream's events, which it writes first.
func (s salesCopy) fromDatastream(events, files int, asJSON bool) (contender, error) {
	name := fmt.Sprintf("%d-in-%d", events, files)
	plan := fmt.Appendf(nil, salesPlan, "load: none, merge: {by: changes, from: "+name+"}")
	err := cmp.Or(writeDatastream(filepath.Join(string(s), name), *rows, events, files, asJSON), os.WriteFile(filepath.Join(string(s), name+".yaml"), plan, 0o600))
	format := map[bool]string{true: "gzipped JSON", false: "Avro"}[asJSON]
	return contender{fmt.Sprintf("%d Datastream events in %d %s files", events, files, format), s.afresh("incremental-merge", "--plan", name+".yaml")}, err
}

func benchDatastream(table salesCopy) error {
	many, errMany := table.fromDatastream(*rows/5, 20, false)
	tenth, errTenth := table.fromDatastream(*rows/50, 20, false)
	scattered, errScattered := table.fromDatastream(*rows/50, 5000, true)
	if err := cmp.Or(errMany, errTenth, errScattered); err != nil {
		return err
	}
	medians, err := race(many, tenth, scattered)
	if err != nil {
		return err
	} else if medians[1].stdout != medians[2].stdout {
		return fmt.Errorf("the two formats gave other tables: %s and %s", medians[1].stdout, medians[2].stdout)
	}
	expect("ten times the events", medians[0], medians[1], 1/12.0)
	expect("small files against large ones", medians[2], medians[1], 1/2.0)
	return nil
}

func benchMerge(folder string) error {
	const few, fixed = 1000, ", partition_fixed: true"
	many, errMany := newSalesCopy(filepath.Join(folder, "many"), *rows, *rows/5, *rows/10, "")
	whole, errWhole := newSalesCopy(filepath.Join(folder, "whole"), *rows, few, few, fixed)
	tenth, errTenth := newSalesCopy(filepath.Join(folder, "tenth"), *rows/10, few, few, fixed)
	if err := cmp.Or(errMany, errWhole, errTenth); err != nil {
		return err
	}
	merge := []string{"incremental-merge", "--plan", "plan.yaml"}
	medians, err := closeRace(
		contender{fmt.Sprintf("incremental-merge, %d Debezium JSON events", *rows/5), many.afresh(merge...)},
		contender{"DuckDB read_json, dedupe and MERGE by hand", many.afresh("sql", mergeByHand)},
		contender{"incremental-merge, 1000 recent events, partition fixed", whole.afresh(merge...)},
		contender{"the same into a tenth of the table", tenth.afresh(merge...)},
	)
	if err != nil {
		return err
	} else if medians[0].stdout != medians[1].stdout {
		return fmt.Errorf("the two merges gave other tables: %s and %s", medians[0].stdout, medians[1].stdout)
	}
	expect("against DuckDB by hand", medians[0], medians[1], 0.5)
	expect("against a tenth of the table", medians[2], medians[3], 1/1.5)
	return benchDatastream(many)
}
