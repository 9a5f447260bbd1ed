package staged

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dualrun/dualrun/shared/base/seeded"

	"github.com/dualrun/dualrun/shared/files/parquetfile"
	"github.com/dualrun/dualrun/shared/value/batch"
	"github.com/dualrun/dualrun/shared/value/fingerprint"
	"github.com/dualrun/dualrun/shared/value/schema"
)

func TestADamagedFileIsAnErrorAndNoPanic(t *testing.T) {
	columns := schema.Columns{{Name: "n", Type: schema.Of(schema.Int64)}, {Name: "s", Type: schema.Of(schema.String)}, {Name: "d", Type: schema.DecimalOf(30, 2)}}
	var file bytes.Buffer
	written := fingerprint.NewSummer(schema.Axis{})
	require.NoError(t, parquetfile.WriteBatches(&file, columns, func(emit batch.Emit) error {
		builder := batch.NewBuilder(columns, func(rows arrow.RecordBatch) error { written.Add(rows); return emit(rows) })
		for n := range int64(9) {
			builder.Vectors[0].AppendInt(n)
			builder.Vectors[1].AppendString("text")
			builder.Vectors[2].AppendDecimalText("-1.5")
			require.NoError(t, builder.EndRow(0))
		}
		return builder.Flush()
	}))
	read := func(content []byte, columns schema.Columns) (fingerprint.Sum, error) {
		summer := fingerprint.NewSummer(schema.Axis{})
		err := readParquet(t.Context(), io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))), columns, func(rows arrow.RecordBatch) error {
			summer.Add(rows)
			return nil
		})
		return summer.Chunks.Total(), err
	}
	sum, err := read(file.Bytes(), columns)
	require.NoError(t, err)
	require.Equal(t, written.Chunks.Total(), sum)
	_, err = read(file.Bytes(), columns[:2])
	require.ErrorContains(t, err, "other columns")

	for at := range file.Len() {
		_, err := read(file.Bytes()[:at], columns)
		require.Error(t, err)
		damaged := bytes.Clone(file.Bytes())
		damaged[at] ^= 0x15
		require.NotPanics(t, func() { _, _ = read(damaged, columns) }, at)
	}
}

func TestAnyBatchesComeBackAsTheyWereWritten(t *testing.T) {
	types := []schema.Type{
		schema.Of(schema.Bool), schema.Of(schema.Int64), schema.Of(schema.Float64), schema.Of(schema.String), schema.Of(schema.Bytes),
		schema.Of(schema.Date), schema.Of(schema.Time), schema.Of(schema.DateTime), schema.Of(schema.Timestamp),
	}
	for _, precision := range []int{1, 9, 10, 18, 19, 38, 39, 76} {
		types = append(types, schema.DecimalOf(precision, 0))
	}
	seeded.Check(t, func(t *rapid.T) {
		var columns schema.Columns
		for i, columnType := range rapid.SliceOfN(rapid.SampledFrom(types), 1, 4).Draw(t, "types") {
			columns = append(columns, schema.Column{Name: fmt.Sprint("c", i), Type: columnType})
		}
		var file bytes.Buffer
		var written, read []int64
		var hasher fingerprint.Hasher
		require.NoError(t, parquetfile.WriteBatches(&file, columns, func(emit batch.Emit) error {
			builder := batch.NewBuilder(columns, func(rows arrow.RecordBatch) error {
				rows = rows.NewSlice(rapid.Int64Range(0, rows.NumRows()).Draw(t, "first"), rows.NumRows())
				written = append(written, hasher.Rows(rows.Columns(), int(rows.NumRows()))...)
				return emit(rows)
			})
			for range rapid.IntRange(0, 3).Draw(t, "batches") {
				for range rapid.IntRange(1, 30).Draw(t, "rows") {
					for i := range builder.Vectors {
						appendAny(t, &builder.Vectors[i])
					}
					require.NoError(t, builder.EndRow(0))
				}
				require.NoError(t, builder.Flush())
			}
			return nil
		}))
		require.NoError(t, readParquet(t.Context(), io.NewSectionReader(bytes.NewReader(file.Bytes()), 0, int64(file.Len())), columns, func(rows arrow.RecordBatch) error {
			read = append(read, hasher.Rows(rows.Columns(), int(rows.NumRows()))...)
			return nil
		}))
		require.Equal(t, written, read)
	})
}

func TestALongRowIsReadAloneAndInItsTurn(t *testing.T) {
	columns := schema.Columns{{Name: "s", Type: schema.Of(schema.String)}}
	var segments []*parquetfile.Segment
	packer := parquetfile.NewPacker(columns)
	builder := batch.NewBuilder(columns, func(rows arrow.RecordBatch) error {
		packed, err := packer.Pack(rows)
		segments = append(segments, packed...)
		return err
	})
	for _, length := range []int{1, 2, batch.LongBytes + 1, 3, 4} {
		builder.Vectors[0].AppendString(strings.Repeat("x", length))
		require.NoError(t, builder.EndRow(0))
	}
	require.NoError(t, builder.Flush())
	var file bytes.Buffer
	require.NoError(t, parquetfile.WritePacked(&file, columns, segments))

	read := func(ctx context.Context) (batches []string) {
		require.NoError(t, readParquet(ctx, io.NewSectionReader(bytes.NewReader(file.Bytes()), 0, int64(file.Len())), columns, func(rows arrow.RecordBatch) error {
			free := batch.LongTurn.TryLock()
			if free {
				batch.LongTurn.Unlock()
			}
			batches = append(batches, fmt.Sprint(rows.NumRows(), batch.TextBytes(rows, 0), free))
			return nil
		}))
		return batches
	}
	require.Equal(t, []string{"2 1 true", fmt.Sprint(1, batch.LongBytes+1, false), "2 3 true"}, read(t.Context()))
	require.Contains(t, read(CallerTakesTurns(t.Context())), fmt.Sprint(1, batch.LongBytes+1, true))
}

func appendAny(t *rapid.T, into *batch.Vector) {
	switch kind := into.Type.Kind; {
	case rapid.IntRange(0, 3).Draw(t, "null") == 0:
		into.AppendNull()
	case kind == schema.Bool:
		into.AppendBool(rapid.Bool().Draw(t, "bool"))
	case kind == schema.Float64:
		into.AppendFloat(rapid.Float64().Draw(t, "float"))
	case kind == schema.String, kind == schema.Bytes: // some longer than a page
		into.AppendString(strings.Repeat(rapid.StringN(0, 3, -1).Draw(t, "text"), rapid.SampledFrom([]int{1, 1, 1, 1, 100_000}).Draw(t, "times")))
	case kind == schema.Decimal:
		digits := fmt.Sprintf("-?([0-9]{1,%[1]d}|9{%[1]d})", into.Type.Precision)
		require.True(t, into.AppendDecimalText(rapid.StringMatching(digits).Draw(t, "decimal")))
	default:
		into.AppendInt(rapid.Int64Range(kind.Range()).Draw(t, "integer"))
	}
}

func TestADecimalWithMoreDigitsThanItsColumnIsNotWritten(t *testing.T) {
	columns := schema.Columns{{Name: "d", Type: schema.DecimalOf(9, 0)}}
	for _, value := range []decimal128.Num{decimal128.FromI64(1e9), decimal128.FromI64(-1e9), decimal128.New(1, 0), batch.NotANumber} {
		require.ErrorContains(t, parquetfile.WriteBatches(io.Discard, columns, func(emit batch.Emit) error {
			builder := batch.NewBuilder(columns, emit)
			builder.Vectors[0].AppendDecimal(value)
			return cmp.Or(builder.EndRow(0), builder.Flush())
		}), "not of their column's type")
	}
}

type countedReads struct {
	io.ReaderAt
	count int
}

func (c *countedReads) ReadAt(into []byte, offset int64) (int, error) {
	c.count++
	return c.ReaderAt.ReadAt(into, offset)
}

func TestLongRowsAreReadInSmallBatchesAndFewRequests(t *testing.T) {
	var columns schema.Columns
	for i := range 20 {
		columns = append(columns, schema.Column{Name: fmt.Sprint("c", i), Type: schema.Of(schema.String)})
	}
	const rows, valueBytes = 100, 10_000 // two row groups
	var file bytes.Buffer
	require.NoError(t, parquetfile.WriteBatches(&file, columns, func(emit batch.Emit) error {
		builder := batch.NewBuilder(columns, emit)
		for range rows {
			for i := range builder.Vectors {
				builder.Vectors[i].AppendString(strings.Repeat("x", valueBytes))
			}
			require.NoError(t, builder.EndRow(len(columns)*valueBytes))
		}
		return builder.Flush()
	}))
	reads, seen := &countedReads{ReaderAt: bytes.NewReader(file.Bytes())}, int64(0)
	require.NoError(t, readParquet(t.Context(), io.NewSectionReader(reads, 0, int64(file.Len())), columns, func(read arrow.RecordBatch) error {
		seen += read.NumRows()
		require.LessOrEqual(t, read.NumRows()*int64(len(columns))*valueBytes, int64(batchBytes))
		return nil
	}))
	require.EqualValues(t, rows, seen)
	require.LessOrEqual(t, reads.count, 2+2, "the footer's, and one for each row group")
}
