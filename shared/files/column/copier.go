package column

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/dualrun/dualrun/shared/value/batch"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// Copier adds whole leaves to vectors, the usual types in a loop each. The zero value is ready.
type Copier struct {
	present, null []int32
	memory        []byte
}

// Append is AppendTo for every entry of a column that is not nested, of which those below a level are NULL.
func (c *Copier) Append(into *batch.Vector, from *Leaf, defined byte, stored *schema.Type) (size int) {
	if len(from.Values) == len(from.Def) && into.Width() == 8 { // as the vector holds them
		into.AppendFixed(unsafecast.Slice[byte](from.Values), nil)
		return 8 * len(from.Values)
	}
	c.split(from.Def, defined)
	switch kind := into.Type.Kind; {
	case stored.Kind == schema.String:
		return c.appendStrings(into, from)
	case into.Width() == 8:
		into.AppendFixed(scatter(c, from.Values, func(value int64) int64 { return value }), c.null)
	case kind == schema.Date:
		into.AppendFixed(scatter(c, from.Values, func(day int64) int32 { return int32(min(max(day, math.MinInt32), math.MaxInt32)) }), c.null)
	case kind == schema.Bool:
		into.AppendFixed(scatter(c, from.Values, func(value int64) byte { return byte(Truth(value != 0)) }), c.null)
	case kind == schema.Decimal:
		into.AppendFixed(scatter(c, from.Values, func(value int64) decimal128.Num { return from.decimal128(value, stored) }), c.null)
	default:
		return c.appendEach(into, from, defined, stored)
	}
	return 8 * len(from.Values)
}

// split sorts the rows by whether they are NULL, without a branch for the processor to guess wrongly.
func (c *Copier) split(levels []byte, defined byte) {
	present, null := slices.Grow(c.present[:0], len(levels))[:len(levels)], slices.Grow(c.null[:0], len(levels))[:len(levels)]
	found := 0
	for row, level := range levels {
		present[found], null[row-found] = int32(row), int32(row)
		found += int(Truth(level >= defined))
	}
	c.present, c.null = present[:found], null[:len(levels)-found]
}

// scatter puts each value at its row.
func scatter[T any](c *Copier, values []int64, convert func(int64) T) []byte {
	rows := roomFor[T](c)
	for i, row := range c.present {
		rows[row] = convert(values[i])
	}
	return unsafecast.Slice[byte](rows)
}

func roomFor[T any](c *Copier) []T {
	const widest = 16
	count := len(c.present) + len(c.null)
	c.memory = slices.Grow(c.memory[:0], widest*count)
	return unsafecast.Slice[T](c.memory[:widest*count])[:count]
}

// appendStrings copies as one those that lie one after the other, as all of a text file's do.
func (c *Copier) appendStrings(into *batch.Vector, from *Leaf) (size int) {
	lengths := roomFor[int32](c)
	clear(lengths)
	var start, end int64
	for i, row := range c.present {
		span := from.Values[i]
		if span>>32 != end {
			into.AppendPart(from.Data[start:end])
			start, end = span>>32, span>>32
		}
		lengths[row] = int32(span)
		end, size = end+int64(uint32(span)), size+int(uint32(span))
	}
	into.AppendPart(from.Data[start:end])
	into.EndTexts(lengths, c.null)
	return size
}

func (c *Copier) appendEach(into *batch.Vector, from *Leaf, defined byte, stored *schema.Type) (size int) {
	values := from.Values
	for _, level := range from.Def {
		if level < defined {
			into.AppendNull()
			continue
		}
		size += from.AppendTo(into, values[0], stored, &c.memory)
		values = values[1:]
	}
	return size
}
