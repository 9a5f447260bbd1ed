package merge

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dualrun/dualrun/shared/base/seeded"
	"github.com/dualrun/dualrun/shared/sql/sqlgen"
	"github.com/dualrun/dualrun/shared/value/batch"
	"github.com/dualrun/dualrun/shared/value/schema"
)

type keyedChange struct {
	key, position, unchanged string
	time                     int64
	deleted                  bool
	value                    string
}

// thinned gives the indexes of the changes that are staged.
func thinned(t require.TestingT, changes []keyedChange) (staged []int64) {
	columns := slices.Concat(schema.Columns{{Name: "v", Type: schema.Of(schema.String)}}, sqlgen.ChangeColumns)
	thinner := newThinner(columns, func(rows arrow.RecordBatch) error {
		staged = append(staged, batch.Integers(rows.Column(len(columns)-1), nil)...)
		return nil
	})
	builder := batch.NewBuilder(columns, thinner.add)
	for i, c := range changes {
		v := builder.Vectors
		v[0].AppendString(c.value)
		v[1].AppendString(c.key)
		v[2].AppendString(c.position)
		v[3].AppendInt(c.time)
		v[4].AppendBool(c.deleted)
		v[5].AppendString(c.unchanged)
		v[6].AppendInt(int64(i))
		require.NoError(t, builder.EndRow(len(c.value)))
	}
	require.NoError(t, builder.Flush())
	require.NoError(t, thinner.flush())
	return staged
}

func TestOnlyALoggedChangeThatAStagedOneOverwritesIsLeftOut(t *testing.T) {
	change := rapid.Custom(func(t *rapid.T) keyedChange {
		return keyedChange{
			key:       rapid.SampledFrom([]string{"a", "b"}).Draw(t, "key"),
			position:  rapid.SampledFrom([]string{"0", "01", "11", "12", "13", "14"}).Draw(t, "position"),
			unchanged: rapid.SampledFrom([]string{"", "", sqlgen.UnchangedMark(0)}).Draw(t, "unchanged"),
			time:      rapid.Int64Range(1, 3).Draw(t, "time"),
			deleted:   rapid.SampledFrom([]bool{false, false, true}).Draw(t, "deleted"),
		}
	})
	seeded.Check(t, func(t *rapid.T) {
		changes := rapid.SliceOfN(change, 0, 30).Draw(t, "changes")
		staged := thinned(t, changes)
		require.IsIncreasing(t, staged)
		for i, c := range changes {
			if slices.Contains(staged, int64(i)) {
				continue
			}
			require.False(t, c.deleted)
			require.GreaterOrEqual(t, c.position, sqlgen.Logged)
			require.True(t, slices.ContainsFunc(staged, func(at int64) bool {
				later := changes[at]
				return later.key == c.key && later.unchanged == "" && later.position > c.position && later.time >= c.time
			}), "change %d", i)
		}
	})
}

func TestABusyRowIsStagedOnceInAnyOrder(t *testing.T) {
	staged := thinned(t, []keyedChange{{key: "a", position: "12"}, {key: "b", position: "11"}, {key: "a", position: "14"}, {key: "a", position: "13"}})
	require.Equal(t, []int64{1, 2}, staged)
}

func TestTheThinnerHoldsNoMoreThanItsWindow(t *testing.T) {
	changes := make([]keyedChange, 8)
	for i := range changes {
		changes[i] = keyedChange{key: "a", position: "1" + strings.Repeat("1", i), value: strings.Repeat("x", thinnerBytes/4)}
	}
	require.Equal(t, []int64{3, 7}, thinned(t, changes))
}
