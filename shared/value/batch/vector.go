package batch

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dualrun/dualrun/shared/value/decimal"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// Vector collects one column in Arrow's memory layout. Unlike Arrow's own builders it keeps its
// buffers from batch to batch, and its appends inline, which is most of a load's speed.
type Vector struct {
	Type schema.Type

	arrowType arrow.DataType
	width     int // bytes a value; 0 for text and binary
	rows      int
	values    []byte
	offsets   []int32
	nullRows  []int32
	validity  []byte
	nulls     Nulls
}

// NewVector starts an empty column.
func NewVector(t schema.Type) Vector {
	v := Vector{Type: t, arrowType: ArrowType(t), offsets: []int32{0}}
	if fixed, ok := v.arrowType.(arrow.FixedWidthDataType); ok {
		v.width = max(fixed.BitWidth()/8, 1)
	}
	return v
}

// AppendNull adds a NULL.
func (v *Vector) AppendNull() {
	v.nullRows = append(v.nullRows, int32(v.rows))
	if v.width == 0 {
		v.AppendBytes(nil)
		return
	}
	v.values = append(v.values, make([]byte, v.width)...)
	v.rows++
}

// AppendBool adds a BOOL.
func (v *Vector) AppendBool(value bool) {
	var bit byte
	if value {
		bit = 1
	}
	v.values = append(v.values, bit)
	v.rows++
}

// AppendInt adds an INT64, the days of a DATE, or the microseconds of a TIME, DATETIME or TIMESTAMP.
// A source passes on dates and times that are out of range, and stands in math.MinInt64 or
// math.MaxInt64 for those that have no number, such as infinity or 0000-00-00.
func (v *Vector) AppendInt(value int64) {
	if v.width == 4 {
		v.values = binary.LittleEndian.AppendUint32(v.values, uint32(min(max(value, math.MinInt32), math.MaxInt32)))
	} else {
		v.values = binary.LittleEndian.AppendUint64(v.values, uint64(value))
	}
	v.rows++
}

// AppendFloat adds a FLOAT64.
func (v *Vector) AppendFloat(value float64) {
	v.values = binary.LittleEndian.AppendUint64(v.values, math.Float64bits(value))
	v.rows++
}

// AppendBytes adds a copy of a STRING or BYTES value.
func (v *Vector) AppendBytes(value []byte) {
	v.values = append(v.values, value...)
	v.offsets = append(v.offsets, int32(len(v.values)))
	v.rows++
}

// AppendString adds a copy of a STRING or BYTES value.
func (v *Vector) AppendString(value string) {
	v.values = append(v.values, value...)
	v.offsets = append(v.offsets, int32(len(v.values)))
	v.rows++
}

// AppendPart adds bytes of STRING or BYTES values, for EndTexts to divide.
func (v *Vector) AppendPart(text []byte) { v.values = append(v.values, text...) }

// EndTexts makes values of these lengths from the parts. Those at the given positions have no length, and are NULL.
func (v *Vector) EndTexts(lengths, null []int32) {
	offsets, end := v.offsets, v.offsets[v.rows]
	for _, length := range lengths {
		end += length
		offsets = append(offsets, end)
	}
	for _, at := range null {
		v.nullRows = append(v.nullRows, int32(v.rows)+at)
	}
	v.offsets, v.rows = offsets, v.rows+len(lengths)
}

// AppendFixed adds values that are in the column's own form already: little-endian, and a byte to a BOOL.
// Those at the given positions are NULL, whatever they hold.
func (v *Vector) AppendFixed(values []byte, null []int32) {
	v.values = append(v.values, values...)
	for _, at := range null {
		row := v.rows + int(at)
		v.nullRows = append(v.nullRows, int32(row))
		clear(v.values[row*v.width:][:v.width])
	}
	v.rows += len(values) / v.width
}

// Width is the bytes that a value takes, or 0 for text and binary.
func (v *Vector) Width() int { return v.width }

// Take gives the values as an array and empties the Vector. The array is valid until the next append.
func (v *Vector) Take() arrow.Array {
	buffers := []*memory.Buffer{nil}
	if len(v.nullRows) > 0 {
		v.validity = append(v.validity[:0], make([]byte, bitutil.BytesForBits(int64(v.rows)))...)
		memory.Set(v.validity, 0xff)
		for _, row := range v.nullRows {
			bitutil.ClearBit(v.validity, int(row))
		}
		buffers[0] = memory.NewBufferBytes(v.validity)
	}
	if v.width == 0 {
		buffers = append(buffers, memory.NewBufferBytes(arrow.Int32Traits.CastToBytes(v.offsets)))
	}
	if v.Type.Kind == schema.Bool {
		var packed byte
		for row, value := range v.values { // in place: a row's bit never lies after its byte
			packed = packed&(1<<(row%8)-1) | value<<(row%8)
			v.values[row/8] = packed
		}
	}
	buffers = append(buffers, memory.NewBufferBytes(v.values))
	taken := array.MakeFromData(array.NewData(v.arrowType, v.rows, buffers, nil, len(v.nullRows), 0))
	v.rows, v.values, v.offsets, v.nullRows = 0, v.values[:0], v.offsets[:1], v.nullRows[:0]
	if cap(v.values) > LongBytes {
		v.values = nil
	}
	return taken
}

// NotANumber stands in a decimal column for NaN and the infinities. It fits no precision.
var NotANumber = decimal128.New(math.MaxInt64, math.MaxUint64)

// AppendDecimal adds a decimal of up to MaxNarrowDigits, as an integer at the column's scale.
func (v *Vector) AppendDecimal(unscaled decimal128.Num) {
	v.values = binary.LittleEndian.AppendUint64(v.values, unscaled.LowBits())
	v.values = binary.LittleEndian.AppendUint64(v.values, uint64(unscaled.HighBits()))
	v.rows++
}

// AppendDecimalText adds plain decimal text to a decimal column, and reports whether it was a number that fits.
func (v *Vector) AppendDecimalText(text string) bool {
	digits, ok := decimal.Parse(text)
	return ok && v.AppendDigits(digits)
}

// AppendDigits adds a number to a decimal column of any width. It adds nothing and reports false if the number does not fit.
func (v *Vector) AppendDigits(digits decimal.Digits) bool {
	switch scale := v.Type.Scale; {
	case !digits.Fits(v.Type):
		return false
	case v.Type.Precision > MaxNarrowDigits:
		for _, word := range decimal256.FromBigInt(digits.Long(scale)).Array() {
			v.values = binary.LittleEndian.AppendUint64(v.values, word)
		}
		v.rows++
	case digits.IsShort(scale):
		v.AppendDecimal(decimal128.FromI64(digits.Short(scale)))
	default:
		v.AppendDecimal(decimal128.FromBigInt(digits.Long(scale)))
	}
	return true
}
