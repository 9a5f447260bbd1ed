package fingerprint

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/dualrun/dualrun/shared/value/batch"
	"github.com/dualrun/dualrun/shared/value/schema"
)

func BenchmarkHashRows(b *testing.B) {
	const rows = 4096
	random := rand.New(rand.NewPCG(1, 2))
	var columns []arrow.Array
	add := func(t schema.Type, nullShare float64, value func(*batch.Vector)) {
		vector := batch.NewVector(t)
		for range rows {
			if random.Float64() < nullShare {
				vector.AppendNull()
			} else {
				value(&vector)
			}
		}
		columns = append(columns, vector.Take())
	}
	for _, limit := range []int64{10, 1e3, 1e5, 1e7, 1e16} {
		add(schema.Of(schema.Int64), 0, func(v *batch.Vector) { v.AppendInt(random.Int64N(limit)) })
	}
	add(schema.Of(schema.Int64), 0.1, func(v *batch.Vector) { v.AppendInt(random.Int64N(1e6)) })
	add(schema.DecimalOf(38, 9), 0, func(v *batch.Vector) { v.AppendDecimal(decimal128.FromI64(random.Int64N(1e6) * 1e7)) })
	add(schema.DecimalOf(5, 4), 0.25, func(v *batch.Vector) { v.AppendDecimal(decimal128.FromI64(random.Int64N(1e4))) })
	add(schema.Of(schema.Bool), 0, func(v *batch.Vector) { v.AppendBool(random.IntN(2) == 0) })
	add(schema.Of(schema.String), 0, func(v *batch.Vector) { v.AppendString(fmt.Sprint("SKU-", random.IntN(1e6))) })
	add(schema.Of(schema.String), 0, func(v *batch.Vector) { v.AppendString("refunded"[random.IntN(5):]) })
	add(schema.Of(schema.String), 0.75, func(v *batch.Vector) { v.AppendString(fmt.Sprintf("%040d", random.Int())) })
	var hasher Hasher
	for b.Loop() {
		hasher.Rows(columns, rows)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
}
