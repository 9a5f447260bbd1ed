package column

import (
	"math"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dualrun/dualrun/shared/base/seeded"
	"github.com/dualrun/dualrun/shared/value/batch"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// someLeaf has its texts one after the other, or anywhere as those of a dictionary are.
func someLeaf(t *rapid.T, stored schema.Type) *Leaf {
	leaf := &Leaf{Def: rapid.SliceOfN(rapid.ByteRange(0, 1), 0, 20).Draw(t, "levels")}
	for range Count(leaf.Def, 1) {
		value := rapid.SampledFrom([]int64{0, 1, -1, 20000, math.MaxInt64, math.MinInt64}).Draw(t, "value")
		if HeldAsBytes(stored) {
			value = leaf.Grow(append(leaf.Data, rapid.SliceOfN(rapid.Byte(), 0, 17).Draw(t, "bytes")...))
			value = rapid.SampledFrom(append([]int64{value, value, value}, leaf.Values...)).Draw(t, "span")
		}
		leaf.Values = append(leaf.Values, value)
	}
	return leaf
}

func TestAWholeLeafIsCopiedAsItsValuesAre(t *testing.T) {
	types := []schema.Type{schema.DecimalOf(9, 2), schema.DecimalOf(38, 9)}
	for _, kind := range []schema.Kind{schema.Bool, schema.Int64, schema.Date, schema.Timestamp, schema.String, schema.Bytes} {
		types = append(types, schema.Of(kind))
	}
	seeded.Check(t, func(t *rapid.T) {
		stored := rapid.SampledFrom(types).Draw(t, "stored")
		wanted := rapid.SampledFrom([]schema.Type{stored, stored, schema.Of(schema.String)}).Draw(t, "wanted")
		whole, single := batch.NewVector(wanted), batch.NewVector(wanted)
		var copier Copier
		for range 3 {
			leaf := someLeaf(t, stored)
			require.Equal(t, new(Copier).appendEach(&single, leaf, 1, &stored), copier.Append(&whole, leaf, 1, &stored))
		}
		want, got := single.Take(), whole.Take()
		require.True(t, array.Equal(want, got), "%s\n%s", want, got)
	})
}
