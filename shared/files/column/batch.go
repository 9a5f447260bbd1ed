package column

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/dualrun/dualrun/shared/value/batch"
	"github.com/dualrun/dualrun/shared/value/decimal"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// AppendTo adds a value to a vector and gives about its size. A nil leaf adds NULL. The vector has
// the stored type, or is a STRING, or is BYTES where a STRING is stored.
func (l *Leaf) AppendTo(into *batch.Vector, value int64, stored *schema.Type, scratch *[]byte) int {
	switch kind := into.Type.Kind; {
	case l == nil:
		into.AppendNull()
	case stored.Kind == schema.String, kind == schema.Bytes:
		into.AppendBytes(l.Bytes(value))
		return len(l.Bytes(value))
	case kind == schema.String:
		*scratch = l.AppendText((*scratch)[:0], value, *stored)
		into.AppendBytes(*scratch)
		return len(*scratch)
	case kind == schema.Bool:
		into.AppendBool(value != 0)
	case kind == schema.Float64:
		into.AppendFloat(math.Float64frombits(uint64(value)))
	case kind == schema.Decimal:
		into.AppendDecimal(l.decimal128(value, stored))
	default:
		into.AppendInt(value)
	}
	return 8
}

// AppendAll is AppendTo for every entry of a column that is not nested, of which those below a level are NULL.
func (l *Leaf) AppendAll(into *batch.Vector, defined byte, stored *schema.Type, scratch *[]byte) (size int) {
	values := l.Values
	if len(values) == len(l.Def) && into.Width() == 8 { // as the vector holds them
		into.AppendFixed(unsafecast.Slice[byte](values), nil)
		return 8 * len(values)
	}
	kind := into.Type.Kind
	isInteger, isText, isDecimal := kind == schema.Int64 || kind.HasDays(), stored.Kind == schema.String, kind == schema.Decimal
	for _, level := range l.Def {
		switch {
		case level < defined:
			into.AppendNull()
			continue
		case isInteger:
			into.AppendInt(values[0])
			size += 8
		case isText:
			into.AppendBytes(l.Bytes(values[0]))
			size += int(uint32(values[0]))
		case isDecimal:
			into.AppendDecimal(l.decimal128(values[0], stored))
			size += 8
		default:
			size += l.AppendTo(into, values[0], stored, scratch)
		}
		values = values[1:]
	}
	return size
}

func (l *Leaf) decimal128(value int64, t *schema.Type) decimal128.Num {
	if !HeldAsBytes(*t) {
		return decimal128.FromI64(value)
	}
	if short, ok := decimal.UnpackShort(l.Bytes(value)); ok {
		return decimal128.FromI64(short)
	}
	if long := decimal.UnpackLong(l.Bytes(value)); long.BitLen() < 128 {
		return decimal128.FromBigInt(long)
	}
	return batch.NotANumber
}
