package transfer

import (
	"context"
	"math"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualrun/dualrun/shared/engine"
	"github.com/dualrun/dualrun/shared/sql/sqlgen"
	"github.com/dualrun/dualrun/shared/value/batch"
	"github.com/dualrun/dualrun/shared/value/fingerprint"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// holding is a warehouse whose every table has these rows.
type holding struct {
	engine.Target
	rows       arrow.RecordBatch
	summarized bool
}

func (h *holding) Can() engine.TargetAbilities { return engine.TargetAbilities{Rows: h} }

func (h *holding) ReadRows(_ context.Context, _ sqlgen.Summary, streams engine.Streams) error {
	return streams[len(streams)-1](h.rows)
}

func (h *holding) Summarize(ctx context.Context, summary sqlgen.Summary) (fingerprint.Chunks, error) {
	h.summarized = true
	return engine.SummarizeInGo(ctx, h, summary)
}

func TestAScratchTableIsHeldToTheRowsThatWereRead(t *testing.T) {
	columns := schema.Columns{{Name: "x", Type: schema.Of(schema.Float64)}}
	rowsOf := func(values ...float64) arrow.RecordBatch {
		builder := batch.NewBuilder(columns, nil)
		for _, value := range values {
			builder.Vectors[0].AppendFloat(value)
			require.NoError(t, builder.EndRow(8))
		}
		return builder.Take()
	}
	negativeZero := math.Copysign(0, -1)
	for name, c := range map[string]struct {
		read, inherited, stored []float64
		want                    error
		summarized              bool
	}{
		"the same bits":             {[]float64{1, 2}, nil, []float64{2, 1}, nil, false},
		"the same values":           {[]float64{negativeZero}, nil, []float64{0}, nil, true},
		"another value":             {[]float64{1, 2}, nil, []float64{1, 3}, errDamaged, true},
		"a row twice":               {[]float64{1, 2}, nil, []float64{1, 2, 2}, errDamaged, true},
		"an earlier attempt's rows": {[]float64{1}, []float64{2}, []float64{1, 2}, nil, true},
		"without those rows":        {[]float64{1}, []float64{2}, []float64{1}, errDamaged, true},
	} {
		target := &holding{rows: rowsOf(c.stored...)}
		pair := &Pair{Sides: &Sides{Target: target}}
		tally := pair.NewTally(schema.Axis{}, true)
		tally.Add(rowsOf(c.read...))
		tally.Summer.Add(rowsOf(c.inherited...))

		write := engine.Write{Table: engine.Definition{Columns: columns}, Chunks: tally.Chunks}
		assert.ErrorIs(t, pair.Publisher().verify(t.Context(), write, tally.Checksum(), schema.Name{}), c.want, name)
		assert.Equal(t, c.summarized, target.summarized, name)
	}
}
