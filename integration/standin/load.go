package standin

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/shopspring/decimal"
	bq "google.golang.org/api/bigquery/v2"

	"github.com/dualrun/dualrun/integration/standin/catalog"
	"github.com/dualrun/dualrun/integration/standin/failure"
	"github.com/dualrun/dualrun/integration/standin/value"
)

const (
	loadsPerTable = 1500 // a day's, which is longer than a sandbox lives
	urisPerLoad   = 10_000
)

func (s *Server) load(config *bq.JobConfigurationLoad, location string) (fileBytes int64) {
	name := catalog.NameOf(config.DestinationTable)
	s.catalog.Dataset(name, location)
	switch s.loads[name]++; {
	case s.loads[name] > loadsPerTable:
		failure.Raise("quotaExceeded", "Quota exceeded: Your table exceeded quota for imports or query appends per table")
	case len(config.SourceUris) == 0, len(config.SourceUris) > urisPerLoad:
		failure.Raise("invalid", "A load takes from 1 to %d source URIs", urisPerLoad)
	case config.SourceFormat != "PARQUET", config.CreateDisposition != "CREATE_NEVER":
		failure.Unknown("other loads than of Parquet into a table that exists")
	}
	table := *s.catalog.Table(name)
	kept, removed := table.Rows, [][]any(nil)
	switch cmp.Or(config.WriteDisposition, "WRITE_APPEND") {
	case "WRITE_TRUNCATE":
		kept, removed, table.Policies = nil, kept, nil
		table.Meta.Schema = cmp.Or(config.Schema, table.Meta.Schema)
	case "WRITE_EMPTY":
		if len(kept) > 0 {
			failure.Raise("duplicate", "Already Exists: Table %s", name)
		}
	}
	var added [][]any
	for _, uri := range config.SourceUris {
		bucket, object, _ := strings.Cut(strings.TrimPrefix(uri, "gs://"), "/")
		data, err := s.readObject(bucket, object)
		if err != nil {
			failure.Raise("notFound", "Not found: URI %s", uri)
		}
		added, fileBytes = append(added, readParquet(uri, data, &table, config)...), fileBytes+int64(len(data))
	}
	s.catalog.Write(&table, kept, removed, added)
	return fileBytes
}

func readParquet(uri string, data []byte, table *catalog.Table, config *bq.JobConfigurationLoad) [][]any {
	file, err := pqarrow.ReadTable(context.Background(), bytes.NewReader(data), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	if err != nil {
		failure.Raise("invalid", "Error while reading data: %s is not in Parquet format: %v", uri, err)
	}
	rows := make([][]any, file.NumRows())
	for i := range rows {
		rows[i] = make([]any, len(table.Fields()))
	}
	for i, field := range file.Schema().Fields() {
		at, t := table.Index(field.Name), loadedType(field.Type, config.DecimalTargetTypes)
		if at < 0 {
			failure.Raise("invalid", "Provided Schema does not match Table %s. Cannot add fields (field: %s)", table.Name(), field.Name)
		}
		// The file's own type decides, except that a schema in the job can ask for DATETIME.
		if declared := catalog.TypeOf(table.Fields()[at]); t == "TIMESTAMP" && declared == "DATETIME" && config.Schema != nil {
			t = declared
		} else if t != declared {
			failure.Raise("invalid", "Provided Schema does not match Table %s. Field %s has changed type from %s to %s", table.Name(), field.Name, declared, t)
		}
		row := 0
		for _, chunk := range file.Column(i).Data().Chunks() {
			for j := range chunk.Len() {
				if chunk.IsValid(j) {
					rows[row][at] = value.Fit(loadedValue(chunk, j, t), t)
				}
				row++
			}
		}
	}
	return rows
}

var loadedTypes = map[arrow.Type]value.Type{
	arrow.BOOL: "BOOL", arrow.FLOAT64: "FLOAT64", arrow.STRING: "STRING", arrow.BINARY: "BYTES",
	arrow.DATE32: "DATE", arrow.TIME32: "TIME", arrow.TIME64: "TIME", arrow.TIMESTAMP: "TIMESTAMP", arrow.FLOAT32: "FLOAT64", arrow.FIXED_SIZE_BINARY: "BYTES",
}

func loadedType(t arrow.DataType, decimalTargets []string) value.Type {
	if digits, ok := t.(arrow.DecimalType); ok {
		fitsNumeric := digits.GetScale() <= 9 && digits.GetPrecision()-digits.GetScale() <= 29
		if slices.Contains(decimalTargets, "BIGNUMERIC") && (!fitsNumeric || !slices.Contains(decimalTargets, "NUMERIC")) {
			return "BIGNUMERIC"
		}
		return "NUMERIC"
	}
	if arrow.IsInteger(t.ID()) {
		return "INT64"
	}
	if timed, ok := t.(arrow.TemporalWithUnit); loadedTypes[t.ID()] == "" || ok && timed.TimeUnit() == arrow.Nanosecond {
		failure.Unknown("loading %s", t)
	}
	return loadedTypes[t.ID()]
}

func loadedValue(column arrow.Array, row int, t value.Type) any {
	switch column := column.(type) {
	case interface{ Value(int) []byte }:
		return value.Bytes(column.Value(row))
	case *array.String:
		return value.Text(value.Bytes(column.Value(row)))
	case *array.Float64:
		return column.Value(row)
	case *array.Float32:
		return float64(column.Value(row))
	case *array.Time32:
		return value.Time(column.Value(row)) * 1000
	case *array.Date32:
		return value.Date(column.Value(row))
	case *array.Time64:
		return value.Time(column.Value(row))
	case *array.Timestamp:
		return value.FromClock(column.Value(row).ToTime(column.DataType().(*arrow.TimestampType).Unit), t)
	case *array.Decimal128:
		return decimal.NewFromBigInt(column.Value(row).BigInt(), -column.DataType().(arrow.DecimalType).GetScale())
	case *array.Decimal256:
		return decimal.NewFromBigInt(column.Value(row).BigInt(), -column.DataType().(arrow.DecimalType).GetScale())
	}
	return value.Parse(column.ValueStr(row), t) // a bool or an integer
}
