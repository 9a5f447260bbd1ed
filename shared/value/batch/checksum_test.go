package batch

import (
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dualrun/dualrun/shared/base/seeded"
)

func checksumOf(batches ...arrow.RecordBatch) Checksum {
	var summer Checksummer
	for _, rows := range batches {
		summer.Add(rows)
	}
	return summer.Checksum
}

var someNumbers = rapid.SliceOfN(rapid.IntRange(-1, 9), 1, 300)

func TestAChecksumIgnoresOrderAndBatches(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		numbers := someNumbers.Draw(t, "numbers")
		_, whole := numbered(t, numbers)
		_, shuffled := numbered(t, rapid.Permutation(numbers).Draw(t, "shuffled"))
		cut := rapid.Int64Range(0, whole.NumRows()).Draw(t, "cut")
		require.Equal(t, checksumOf(whole), checksumOf(shuffled.NewSlice(cut, whole.NumRows()), shuffled.NewSlice(0, cut)))
	})
}

func TestAChecksumShowsAValueThatIsChangedOrInAnotherRow(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		numbers := append(someNumbers.Draw(t, "numbers"), -1, 0, 1)
		one, other := rapid.IntRange(0, len(numbers)-1).Draw(t, "one"), rapid.IntRange(0, len(numbers)-1).Draw(t, "other")
		changed := slices.Clone(numbers)
		if changed[one] = numbers[other]; rapid.Bool().Draw(t, "swapped") {
			changed[other] = numbers[one]
		}
		_, rows := numbered(t, numbers)
		_, others := numbered(t, changed)
		columns := slices.Repeat(rows.Columns(), 10) // more than one word of NULL flags
		fields := slices.Repeat(rows.Schema().Fields(), 10)
		join := func() arrow.RecordBatch {
			return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, rows.NumRows())
		}
		before := checksumOf(join())

		at := rapid.IntRange(0, len(columns)-1).Draw(t, "column")
		replacement := others.Column(at % int(others.NumCols()))
		same := array.Equal(columns[at], replacement)
		columns[at] = replacement
		require.Equal(t, same, before == checksumOf(join()))
	})
}

func TestAChecksumCoversEveryBitOfAValue(t *testing.T) {
	_, rows := numbered(t, []int{9})
	before := checksumOf(rows)
	for i, values := range rows.Columns() {
		buffers := values.Data().Buffers()
		data := buffers[len(buffers)-1].Bytes()
		bits := 8 * len(data)
		if values.DataType().ID() == arrow.BOOL {
			bits = 1
		}
		for bit := range bits {
			data[bit/8] ^= 1 << (bit % 8)
			require.NotEqual(t, before, checksumOf(rows), "column %d, bit %d", i, bit)
			data[bit/8] ^= 1 << (bit % 8)
		}
	}
}
