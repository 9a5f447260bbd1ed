package transfer

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/dualrun/dualrun/shared/base/fault"
	"github.com/dualrun/dualrun/shared/base/meter"
	"github.com/dualrun/dualrun/shared/engine"
	"github.com/dualrun/dualrun/shared/plan"
	"github.com/dualrun/dualrun/shared/proof/ledger"
	"github.com/dualrun/dualrun/shared/value/fingerprint"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// definition is what the target is made from.
func (p *Pair) definition() engine.Definition {
	table := engine.Definition{
		Name:        p.Entry.Target,
		Columns:     p.Layout.Target(),
		Partition:   strings.Join(p.Layout.TargetNames(p.Entry.PartitionColumns()...), ""),
		PartitionBy: p.Entry.PartitionBy,
		Cluster:     p.Layout.TargetNames(p.Entry.Cluster...),
	}
	if column, _ := table.Columns.Find(table.Partition); column.Type.Kind == schema.Int64 {
		table.PartitionBy = engine.ByRange
		if p.Target.Can().Rearranger == nil { // only the warehouses know ranges
			table.Partition, table.PartitionBy = "", ""
		}
	}
	return table
}

// CanRearrange reports that only the partitioning or the clustering has changed since the last write,
// and that the warehouse can see to that by itself.
func (p *Pair) CanRearrange() bool {
	return p.Relaid() && cmp.Or(p.Written.Values, p.Written.Layout) == p.Layout.ValuesDigest() &&
		p.Target.Can().Rearranger != nil && len(p.Layout.Mismatches(p.Existing.Columns)) == 0
}

// ErrNotAsPublished means that a table was not rearranged, since its rows have been changed from outside.
var ErrNotAsPublished = errors.New("the target is no longer what was published")

// Rearrange gives the target the plan's partitioning and clustering, from its own rows.
func (p Publisher) Rearrange(ctx context.Context) (err error) {
	defer meter.From(ctx).Phase("rearrange")()
	if p.Entry.Split {
		err = p.Exclusively(ctx, p.Entry, p.rearrange)
	} else {
		err = p.rearrange(ctx)
	}
	if errors.Is(err, engine.ErrStaleEpoch) {
		return fault.Interrupt("%w; run again", err)
	}
	return err
}

func (p Publisher) rearrange(ctx context.Context) error {
	if now, err := p.Target.Describe(ctx, p.Entry.Target); err != nil {
		return err
	} else if now.Stamp.Epoch != p.Epoch() { // another task came first
		return engine.ErrStaleEpoch
	}
	standing, err := p.Standing(ctx)
	if err != nil {
		return err
	}
	write := p.write(Change{Load: true, Axis: p.Axis()})
	write.ID = plan.Digest(write.ID, p.Layout.Digest())
	if write.Chunks, err = p.sumAsPublished(ctx, write.Axis); err != nil {
		return err
	}
	if write.Stamp.Epoch, err = p.Ledger.EnterWrite(ctx, p.restated(write, standing), write.Chunks); err != nil {
		return err
	}
	if standing.Troubled { // which any write would otherwise end
		EnterTrouble(ctx, p.Ledger, errors.New("no merge has gone through since its layout changed; run incremental-merge"))
	}
	if err := p.checkNotHandedOver(ctx, p.Entry.Target); err != nil {
		return err
	}
	return p.Target.Can().Rearranger.Rearrange(ctx, write)
}

// sumAsPublished fingerprints the target along a new axis, and holds it to what was published.
func (p Publisher) sumAsPublished(ctx context.Context, axis schema.Axis) (fingerprint.Chunks, error) {
	published, err := p.Ledger.Published(ctx, p.Written)
	if err != nil {
		return published, err
	}
	rows := p.Existing.Summary(p.Layout.Target().Names())
	rows.Axis = axis
	chunks, err := p.sumAlong(ctx, rows)
	if err == nil && chunks.Total() != published.Total() && !p.DryRun {
		return chunks, ErrNotAsPublished
	}
	return chunks, err
}

// restated has the rows of the last write, and is no proof: the source has not been looked at.
func (p Publisher) restated(write engine.Write, standing ledger.Standing) *ledger.Write {
	last := p.Written
	restated := &ledger.Write{
		ID: write.ID, Layout: p.Layout.Digest(), Values: p.Layout.ValuesDigest(), Axis: write.Axis,
		Columns: last.Columns, Source: last.Source, WithChildren: last.WithChildren, Rows: last.Rows, Changes: last.Changes,
		Boundary: last.Boundary, Provisional: last.Provisional && !standing.Proven, Stream: ledger.Stream{Unproven: true, Progress: standing.Progress},
	}
	if standing.Latest.Position != "" {
		restated.Boundary = standing.Latest
	}
	return restated
}
