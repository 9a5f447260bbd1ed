package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// deal divides a file of one row a line into files of so many rows. Avro is made from JSON Lines.
func deal(whole, folder, ending string, rows int) error {
	from, err := os.Open(whole)
	if err != nil {
		return err
	}
	defer from.Close()
	lines, header := bufio.NewScanner(from), ""
	if ending == "csv" && lines.Scan() {
		header = lines.Text() + "\n"
	}
	for number, more := 0, lines.Scan(); more; number++ {
		share := func(yield func([]byte) bool) {
			for i := 0; i < rows && more && yield(lines.Bytes()); i++ {
				more = lines.Scan()
			}
		}
		file, err := os.Create(filepath.Join(folder, fmt.Sprintf("part-%06d.%s", number, ending)))
		if err != nil {
			return err
		}
		to := bufio.NewWriter(file)
		if _, _ = to.WriteString(header); ending == "avro" {
			err = writeAvro(to, share)
		} else {
			for line := range share {
				_, _ = to.Write(line)
				_ = to.WriteByte('\n') // Flush reports a failure
			}
		}
		if err := cmp.Or(err, to.Flush(), file.Close()); err != nil {
			return err
		}
	}
	return cmp.Or(lines.Err(), os.Remove(whole))
}

var salesAvro = avro.MustParse(`{"type": "record", "name": "sale", "fields": [
	{"name": "sale_id", "type": "long"}, {"name": "sale_date", "type": {"type": "int", "logicalType": "date"}},
	{"name": "store_id", "type": "int"}, {"name": "customer_id", "type": ["null", "long"]}, {"name": "sku", "type": "string"},
	{"name": "quantity", "type": "int"}, {"name": "net_amount", "type": {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2}},
	{"name": "tax_rate", "type": ["null", {"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 4}]},
	{"name": "status", "type": "string"}, {"name": "is_online", "type": "boolean"}, {"name": "note", "type": ["null", "string"]},
	{"name": "updated_at", "type": {"type": "long", "logicalType": "timestamp-micros"}}]}`)

// avroSales spells the sales as their Avro schema stores them.
const avroSales = "SELECT * REPLACE (sale_date - DATE '1970-01-01' AS sale_date, epoch_us(updated_at) AS updated_at)"

func writeAvro(to io.Writer, lines iter.Seq[[]byte]) error {
	file, err := ocf.NewWriter(to, salesAvro, ocf.WithCodec(ocf.SnappyCodec()))
	if err != nil {
		return err
	}
	for line := range lines {
		var row struct {
			ID       int64        `json:"sale_id" avro:"sale_id"`
			Date     int32        `json:"sale_date" avro:"sale_date"`
			Store    int32        `json:"store_id" avro:"store_id"`
			Customer *int64       `json:"customer_id" avro:"customer_id"`
			SKU      string       `json:"sku" avro:"sku"`
			Quantity int32        `json:"quantity" avro:"quantity"`
			Net      json.Number  `json:"net_amount" avro:"net_amount"`
			Tax      *json.Number `json:"tax_rate" avro:"tax_rate"`
			Status   string       `json:"status" avro:"status"`
			Online   bool         `json:"is_online" avro:"is_online"`
			Note     *string      `json:"note" avro:"note"`
			Updated  int64        `json:"updated_at" avro:"updated_at"`
		}
		if err := json.Unmarshal(line, &row); err != nil {
			return err
		} else if err := file.Encode(&row); err != nil {
			return err
		}
	}
	return file.Close()
}
