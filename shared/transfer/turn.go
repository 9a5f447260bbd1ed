package transfer

import (
	"maps"
	"slices"

	"github.com/dualrun/dualrun/shared/plan"
	"github.com/dualrun/dualrun/shared/proof/ledger"
	"github.com/dualrun/dualrun/shared/value/fingerprint"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// TurnsInRound is the most cycles for which a row goes without being hashed afresh.
const TurnsInRound = 7

// nextTurn gives the chunks to hash afresh, about a seventh of the rows, and the rotation after them.
// A turn never ends earlier than it did in the last round, so no chunk ever moves to a later turn.
func nextTurn(axis schema.Axis, counts fingerprint.Chunks, last ledger.Carrying) (schema.Selection, ledger.Carrying) {
	least, greatest := axis.Kind.OrdinalRange()
	turn := schema.Span{First: least, Last: greatest}
	next := ledger.Carrying{Turn: (last.Turn + 1) % TurnsInRound, Turns: slices.Clone(last.Turns)}
	if last.Turn > 0 {
		before := last.Turns[last.Turn-1]
		turn.First = max(fingerprint.SpanOf((min(before, greatest-1)+1)>>counts.Shift, counts.Shift).First, least)
	}
	if next.Turn == 0 {
		return schema.Selection{Axis: axis, Spans: []schema.Span{turn}, Null: true}, next
	}
	if len(next.Turns) == last.Turn {
		next.Turns = append(next.Turns, least)
	}
	end := max(quantile(counts, next.Turn, least), next.Turns[last.Turn], turn.First)
	turn.Last = min(fingerprint.SpanOf(end>>counts.Shift, counts.Shift).Last, greatest)
	next.Turns[last.Turn] = turn.Last
	return schema.Selection{Axis: axis, Spans: []schema.Span{turn}}, next
}

// quantile gives an ordinal in the chunk with which so many turns have their share of the rows.
func quantile(counts fingerprint.Chunks, turns int, least int64) int64 {
	share, taken, end := counts.Total().Rows*int64(turns)/TurnsInRound, int64(0), least
	for _, chunk := range slices.Sorted(maps.Keys(counts.Sums)) {
		end = chunk << counts.Shift
		if taken += counts.Sums[chunk].Rows; taken >= share {
			break
		}
	}
	return end
}

// Rotates reports whether a part of the table can be hashed for less than all of it. A warehouse that
// bills by the byte bills every row, unless the table is laid out along the axis, as someone else's may be. And a turn's ends
// stand in the ledger, where no personal value may.
func (p *Pair) Rotates() bool {
	axis := p.Axis().Column
	pruning := append(p.Entry.PartitionColumns(), p.Entry.Cluster[:min(len(p.Entry.Cluster), 1)]...)
	laidOut := slices.Contains(p.Layout.TargetNames(pruning...), axis) && p.Axis().Kind != schema.String || p.Entry.Load == plan.LoadNone
	return axis != "" && !p.Layout.IsPersonal(axis) && (laidOut || p.Target.Can().Estimator == nil)
}
