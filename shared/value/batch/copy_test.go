package batch

import (
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dualrun/dualrun/shared/base/seeded"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// numbered has a row for each number, in a column of every width. A negative number is NULL.
func numbered(t require.TestingT, numbers []int) (schema.Columns, arrow.RecordBatch) {
	var columns schema.Columns
	for _, name := range []string{"BOOL", "DATE", "INT64", "NUMERIC(9,2)", "BIGNUMERIC(50,20)", "STRING", "BYTES"} {
		parsed, err := schema.ParseType(name)
		require.NoError(t, err)
		columns = append(columns, schema.Column{Name: name, Type: parsed})
	}
	builder := NewBuilder(columns, nil)
	for _, number := range numbers {
		for i := range builder.Vectors {
			switch v := &builder.Vectors[i]; {
			case number < 0:
				v.AppendNull()
			case v.Type.Kind == schema.Bool:
				v.AppendBool(number%2 == 1)
			case v.Type.Kind == schema.Decimal:
				require.True(t, v.AppendDecimalText(strconv.Itoa(number)))
			case v.Width() > 0:
				v.AppendInt(int64(number))
			default:
				v.AppendString("abcdefghij"[:number])
			}
		}
		require.NoError(t, builder.EndRow(0))
	}
	return columns, builder.Take()
}

func TestCopiedRowsKeepTheirValuesFromAnySliceOfABatch(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		numbers := rapid.SliceOfN(rapid.IntRange(-2, 9), 1, 40).Draw(t, "numbers")
		first := rapid.IntRange(0, len(numbers)-1).Draw(t, "first")
		picked := rapid.SliceOfN(rapid.Int32Range(0, int32(len(numbers)-first-1)), 0, 20).Draw(t, "picked")
		columns, all := numbered(t, numbers)
		rest := all.NewSlice(int64(first), all.NumRows())

		copies := NewBuilder(columns, nil)
		require.NoError(t, copies.AddRows(rest, picked))
		copies.Hold(rest)

		var wanted []int
		for _, row := range picked {
			wanted = append(wanted, numbers[first+int(row)])
		}
		_, want := numbered(t, append(wanted, numbers[first:]...))
		got := copies.Take()
		for i := range columns {
			require.Equal(t, want.Column(i).String(), got.Column(i).String())
		}
	})
}
