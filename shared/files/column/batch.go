package column

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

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
