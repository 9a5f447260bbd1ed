// Package batch builds the Arrow record batches in which rows travel.
package batch

import (
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dualrun/dualrun/shared/value/schema"
)

// A batch is emitted at either limit. Small batches stay in the processor's cache between decoding,
// hashing and encoding.
const (
	maxRows  = 4096
	maxBytes = 1 << 20
)

// LongBytes is a size that only a batch with a very long row has. No buffer is kept beyond it.
const LongBytes = 8 << 20

// LongTurn has all readers of the process take turns with very long rows, of which decoding, hashing and encoding
// make several copies. It is held while such a row is emitted, so an Emit must never wait for another reader.
var LongTurn sync.Mutex

// MaxNarrowDigits is the precision up to which a decimal travels in 128 bits rather than 256.
const MaxNarrowDigits = 38

// Emit receives a batch, which is valid only until Emit returns: its memory is then used again.
type Emit func(arrow.RecordBatch) error

// ArrowType gives the one Arrow form of a type.
func ArrowType(t schema.Type) arrow.DataType {
	switch t.Kind {
	case schema.Bool:
		return arrow.FixedWidthTypes.Boolean
	case schema.Int64:
		return arrow.PrimitiveTypes.Int64
	case schema.Float64:
		return arrow.PrimitiveTypes.Float64
	case schema.Decimal:
		if t.Precision > MaxNarrowDigits {
			return &arrow.Decimal256Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
		}
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case schema.Bytes:
		return arrow.BinaryTypes.Binary
	case schema.Date:
		return arrow.FixedWidthTypes.Date32
	case schema.Time:
		return arrow.FixedWidthTypes.Time64us
	case schema.DateTime:
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	case schema.Timestamp:
		return &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}
	}
	return arrow.BinaryTypes.String
}

// Schema gives the Arrow schema of the columns. Every field may be NULL.
func Schema(columns schema.Columns) *arrow.Schema {
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = arrow.Field{Name: column.Name, Type: ArrowType(column.Type), Nullable: true}
	}
	return arrow.NewSchema(fields, nil)
}

// Builder collects rows and emits them in batches. Append one value to each Vector, then call EndRow.
type Builder struct {
	Vectors []Vector
	schema  *arrow.Schema
	emit    Emit
	rows    int
	bytes   int
}

// NewBuilder starts batches of the given columns.
func NewBuilder(columns schema.Columns, emit Emit) *Builder {
	b := &Builder{Vectors: make([]Vector, len(columns)), schema: Schema(columns), emit: emit}
	for i, column := range columns {
		b.Vectors[i] = NewVector(column.Type)
	}
	return b
}

// EndRow completes a row of about the given size in bytes.
func (b *Builder) EndRow(size int) error { return b.EndRows(1, size) }

// EndRows completes rows that were appended column by column.
func (b *Builder) EndRows(count, size int) error {
	b.rows += count
	b.bytes += size
	if b.rows < maxRows && b.bytes < maxBytes {
		return nil
	}
	return b.Flush()
}

// Flush emits the rows collected so far.
func (b *Builder) Flush() error {
	if b.rows == 0 {
		return nil
	}
	return b.emit(b.Take())
}

// Hold adds a whole batch with the Builder's columns, however many rows are collected already, and gives the size of them all.
func (b *Builder) Hold(rows arrow.RecordBatch) (bytes int) {
	for i, values := range rows.Columns() {
		b.bytes += b.Vectors[i].AppendFrom(values, 0, values.Len())
	}
	b.rows += int(rows.NumRows())
	return b.bytes
}

// Take gives the rows collected so far, valid until the next is added, in place of emitting them.
func (b *Builder) Take() arrow.RecordBatch {
	arrays := make([]arrow.Array, len(b.Vectors))
	for i := range b.Vectors {
		arrays[i] = b.Vectors[i].Take()
	}
	rows := b.rows
	b.rows, b.bytes = 0, 0
	return array.NewRecordBatch(b.schema, arrays, int64(rows))
}

// Size is the memory that a batch's values take, in bytes.
func Size(rows arrow.RecordBatch) int64 {
	var size uint64
	for _, column := range rows.Columns() {
		size += column.Data().SizeInBytes()
	}
	return int64(size)
}

// TextBytes is the length of a row's text and binary values.
func TextBytes(rows arrow.RecordBatch, row int) (bytes int) {
	for _, column := range rows.Columns() {
		if values, ok := column.(array.BinaryLike); ok {
			bytes += values.ValueLen(row)
		}
	}
	return bytes
}

// Integers reads an array of a kind that is held as an integer: INT64, a date, a time or a timestamp.
// The scratch space, which may be nil, is used where the values have to be widened.
func Integers(values arrow.Array, scratch *[]int64) []int64 {
	if values.DataType().ID() != arrow.DATE32 {
		return arrow.GetValues[int64](values.Data(), 1)
	}
	if scratch == nil {
		scratch = new([]int64)
	}
	*scratch = (*scratch)[:0]
	for _, day := range arrow.GetValues[int32](values.Data(), 1) {
		*scratch = append(*scratch, int64(day))
	}
	return *scratch
}
