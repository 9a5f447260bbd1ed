package events_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dualrun/dualrun/jobs/incremental-merge/events"
	"github.com/dualrun/dualrun/shared/base/seeded"
	"github.com/dualrun/dualrun/shared/plan"
	"github.com/dualrun/dualrun/shared/plan/convert"
	"github.com/dualrun/dualrun/shared/value/batch"
	"github.com/dualrun/dualrun/shared/value/fingerprint"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// described has all that a merge takes from each event of a file.
func described(t require.TestingT, layout *convert.Layout, file string) (all []string) {
	rows, builder := events.NewRows(layout, nil), batch.NewBuilder(layout.Read(), nil)
	add := func(e *events.Event) string {
		if _, problem := rows.Append(e, builder.Vectors); problem != nil {
			return problem.Error()
		}
		require.NoError(t, builder.EndRow(0))
		return fingerprint.Canonical(builder.Take().Columns(), 0) + string(rows.Unchanged)
	}
	require.NoError(t, new(events.Reader).Read(strings.NewReader(file), func(_ int, e *events.Event, problem error) error {
		text := fmt.Sprintf("%v %v %v %s %s %d ", problem, e.Op, e.Backfill, e.Table, e.Position, e.Time)
		if problem == nil && rows.MovesKey(e) {
			text += add(e.Former())
		}
		if problem == nil {
			text += add(e)
		}
		all = append(all, text)
		return nil
	}))
	return all
}

func TestAnEventGivesTheSameRowWhateverCameBefore(t *testing.T) {
	table := schema.Table{Columns: schema.Columns{{Name: "id", Type: schema.Of(schema.Int64)}, {Name: "v", Type: schema.Of(schema.String)}}}
	layout, err := convert.Resolve(table, plan.Table{Key: []string{"id"}}, nil, 76)
	require.NoError(t, err)
	oneOf := func(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
	seeded.Check(t, func(t *rapid.T) {
		shapes := rapid.SliceOfN(rapid.SampledFrom([]string{`{"id":%s,"v":%s}`, `{"v":%[2]s,"id":%[1]s}`, `{"id":%s,"w":%s}`, `{"id":%s,"v":%s,"w":1}`}), 1, 2).Draw(t, "shapes")
		row := func(t *rapid.T) string {
			return fmt.Sprintf(oneOf(t, shapes...), oneOf(t, "1", "2", "10", "null"), oneOf(t, `"a"`, `"b"`, `""`, `"\n"`, "null", `"__debezium_unavailable_value"`))
		}
		event := rapid.Custom(func(t *rapid.T) string {
			if rapid.IntRange(0, 5).Draw(t, "tool") == 5 {
				return fmt.Sprintf(`{"read_method":%q,"source_timestamp":%s,"source_metadata":{"lsn":"0/%s","change_type":%q},"payload":%s}`,
					oneOf(t, "cdc", "backfill"), oneOf(t, "5", "6"), oneOf(t, "1", "A"), oneOf(t, "INSERT", "DELETE"), row(t))
			}
			return fmt.Sprintf(`{"before":%s,"after":%s,"source":{"table":%q,"lsn":%s,"ts_ms":%s,"snapshot":%s},"op":%q}`, oneOf(t, "null", row(t)), oneOf(t, row(t), "null"),
				oneOf(t, "t", "u"), oneOf(t, "1", "2", "30", "null"), oneOf(t, "5", "0"), oneOf(t, "false", "true", `"last"`), oneOf(t, "u", "c", "d", "r"))
		})
		lines := rapid.SliceOfN(event, 20, 20).Draw(t, "lines")
		var alone []string
		for _, line := range lines {
			alone = append(alone, described(t, layout, line)...)
		}
		require.Equal(t, alone, described(t, layout, strings.Join(lines, "\n")))
	})
}
