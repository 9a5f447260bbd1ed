package batch

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/parquet-go/bitpack/unsafecast"
)

// AppendFrom adds the rows from first up to end of an array of the same type, and gives their size.
func (v *Vector) AppendFrom(values arrow.Array, first, end int) int {
	before, data := len(v.values), values.Data()
	if values.NullN() > 0 {
		_, null := v.nulls.Split(values, first, end-first)
		for _, row := range null {
			v.nullRows = append(v.nullRows, int32(v.rows)+row)
		}
	}
	switch typed := values.(type) {
	case *array.String, *array.Binary:
		offsets, text := textOf(values)
		shift := int32(before) - offsets[first]
		for _, offset := range offsets[first+1 : end+1] {
			v.offsets = append(v.offsets, offset+shift)
		}
		v.values = append(v.values, text[offsets[first]:offsets[end]]...)
		v.rows += end - first
	case *array.Boolean:
		for row := first; row < end; row++ {
			v.AppendBool(typed.Value(row))
		}
	default:
		v.AppendFixed(data.Buffers()[1].Bytes()[(data.Offset()+first)*v.width:(data.Offset()+end)*v.width], nil)
	}
	return len(v.values) - before
}

// textOf gives the bytes of a STRING or BYTES array, and where in them each value starts.
func textOf(values arrow.Array) (offsets []int32, text []byte) {
	if buffer := values.Data().Buffers()[2]; buffer != nil {
		text = buffer.Bytes()
	}
	return arrow.GetOffsets[int32](values.Data(), 1), text
}

// appendRows is AppendFrom for any rows.
func (v *Vector) appendRows(values arrow.Array, rows []int32) int {
	before, data := len(v.values), values.Data()
	if values.NullN() > 0 {
		validity, first := values.NullBitmapBytes(), data.Offset()
		for i, row := range rows {
			if bitutil.BitIsNotSet(validity, first+int(row)) {
				v.nullRows = append(v.nullRows, int32(v.rows+i))
			}
		}
	}
	switch typed := values.(type) {
	case *array.String, *array.Binary:
		offsets, text := textOf(values)
		for _, row := range rows {
			v.AppendBytes(text[offsets[row]:offsets[row+1]])
		}
	case *array.Boolean:
		for _, row := range rows {
			v.AppendBool(typed.Value(int(row)))
		}
	default:
		v.values = slices.Grow(v.values, len(rows)*v.width)[:before+len(rows)*v.width]
		pickers[v.width](v.values[before:], data.Buffers()[1].Bytes()[data.Offset()*v.width:], rows)
		v.rows += len(rows)
	}
	return len(v.values) - before
}

// pickers are by the width of a value.
var pickers = map[int]func(to, from []byte, rows []int32){4: pick[[4]byte], 8: pick[[8]byte], 16: pick[[16]byte], 32: pick[[32]byte]}

func pick[Value any](to, from []byte, rows []int32) {
	picked, values := unsafecast.Slice[Value](to), unsafecast.Slice[Value](from)
	for i, row := range rows {
		picked[i] = values[row]
	}
}

// AddRows adds some rows of a batch with the Builder's columns.
func (b *Builder) AddRows(from arrow.RecordBatch, rows []int32) error {
	step := min(maxRows, 1+maxBytes*from.NumRows()/(1+Size(from)))
	for some := range slices.Chunk(rows, int(step)) {
		size := 0
		for i, values := range from.Columns() {
			size += b.Vectors[i].appendRows(values, some)
		}
		if err := b.EndRows(len(some), size); err != nil {
			return err
		}
	}
	return nil
}
