package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

const datastreamSchema = `{"type":"record","name":"public_sales","fields":[{"name":"uuid","type":"string"},{"name":"read_timestamp","type":{"type":"long","logicalType":"timestamp-millis"}},
{"name":"source_timestamp","type":{"type":"long","logicalType":"timestamp-millis"}},{"name":"object","type":"string"},{"name":"read_method","type":"string"},
{"name":"stream_name","type":"string"},{"name":"schema_key","type":"string"},{"name":"sort_keys","type":{"type":"array","items":["string","long"]}},
{"name":"source_metadata","type":{"type":"record","name":"source_metadata","fields":[{"name":"schema","type":"string"},{"name":"table","type":"string"},
	{"name":"is_deleted","type":["null","boolean"]},{"name":"change_type","type":["null","string"]},{"name":"tx_id","type":["null","long"]},{"name":"lsn","type":["null","string"]},
	{"name":"primary_keys","type":{"type":"array","items":"string"}}]}},
{"name":"payload","type":{"type":"record","name":"payload","fields":[{"name":"sale_id","type":["null","long"]},{"name":"sale_date","type":["null",{"type":"int","logicalType":"date"}]},
	{"name":"store_id","type":["null","int"]},{"name":"customer_id","type":["null","long"]},{"name":"sku","type":["null","string"]},{"name":"quantity","type":["null","int"]},
	{"name":"net_amount","type":["null",{"type":"bytes","logicalType":"decimal","precision":12,"scale":2}]},{"name":"tax_rate","type":["null",{"type":"bytes","logicalType":"decimal","precision":5,"scale":4}]},
	{"name":"status","type":["null","string"]},{"name":"is_online","type":["null","boolean"]},{"name":"note","type":["null","string"]},
	{"name":"updated_at","type":["null",{"type":"long","logicalType":"timestamp-micros"}]}]}}]}`

// datastreamEvent is the nth update of a sale.
func datastreamEvent(n, id int, asJSON bool) map[string]any {
	random, day := rand.New(rand.NewPCG(uint64(n), 0)), time.Date(2026, 12, 31-id%60, 0, 0, 0, 0, time.UTC)
	decimal := func(unscaled, unit int64) any {
		value := big.NewRat(unscaled, unit)
		if asJSON {
			return json.Number(value.FloatString(4))
		}
		return value
	}
	row := map[string]any{
		"sale_id": id, "sale_date": day, "store_id": random.Int32N(1200), "customer_id": random.IntN(3e6), "sku": fmt.Sprintf("SKU-%06d", random.IntN(80000)),
		"quantity": random.Int32N(9), "net_amount": decimal(random.Int64N(5e5), 100), "tax_rate": decimal(19, 100), "status": "refunded", "is_online": n%3 == 0, "note": nil,
		"updated_at": day.Add(time.Duration(random.Int64N(86400e6)) * time.Microsecond),
	}
	if n%4 == 0 {
		row["note"] = fmt.Sprintf("Größe %016x", random.Uint64())
	}
	now, lsn := time.Now().UTC().Truncate(time.Millisecond), fmt.Sprintf("B/%X", n*200)
	return map[string]any{
		"uuid": fmt.Sprintf("093d65cc-6c4f-494a-afc4-%012x", n), "read_timestamp": now, "source_timestamp": now, "object": "public_sales", "read_method": "postgresql-cdc",
		"stream_name": "projects/123456789012/locations/europe-west1/streams/shop", "schema_key": "e74a6df1b24bb4f5a7f7c4985cc54781dd4243fb", "sort_keys": []any{now.UnixMilli(), lsn}, "payload": row,
		"source_metadata": map[string]any{"schema": "public", "table": "sales", "is_deleted": false, "change_type": "UPDATE", "tx_id": 1000 + n, "lsn": lsn, "primary_keys": []string{"sale_id"}},
	}
}

// writeDatastream writes two updates of each of the newest keys, in Avro or in gzipped JSON.
func writeDatastream(folder string, rows, events, files int, asJSON bool) error {
	schema, err := avro.Parse(datastreamSchema)
	if err = cmp.Or(err, os.MkdirAll(folder, 0o700)); err != nil {
		return err
	}
	var file bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&file, gzip.BestSpeed)
	for number := range files {
		file.Reset()
		zipped.Reset(&file)
		encode, finish := json.NewEncoder(zipped).Encode, zipped.Close
		if !asJSON {
			container, err := ocf.NewWriter(&file, schema)
			if err != nil {
				return err
			}
			encode, finish = container.Encode, container.Close
		}
		for n := number; n < events && err == nil; n += files {
			err = encode(datastreamEvent(n, rows-n%(events/2), asJSON))
		}
		if err := cmp.Or(err, finish(), os.WriteFile(filepath.Join(folder, strconv.Itoa(number)), file.Bytes(), 0o600)); err != nil {
			return err
		}
	}
	return nil
}
