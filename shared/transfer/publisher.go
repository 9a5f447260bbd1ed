package transfer

import (
	"context"
	"errors"
	"fmt"

	"github.com/dualrun/dualrun/shared/base/fault"
	"github.com/dualrun/dualrun/shared/base/meter"
	"github.com/dualrun/dualrun/shared/engine"
	"github.com/dualrun/dualrun/shared/plan"
	"github.com/dualrun/dualrun/shared/proof/ledger"
	"github.com/dualrun/dualrun/shared/value/fingerprint"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// Publisher changes a pair's target: it verifies staged rows, enters the write in the ledger, and applies it in one step.
type Publisher struct{ *Pair }

// Publisher gives the pair's.
func (p *Pair) Publisher() Publisher { return Publisher{p} }

// Change is rows that are staged in the state, and what they are to replace.
type Change struct {
	Rows     Rows
	Axis     schema.Axis
	Boundary engine.Boundary

	Load        bool // make the table anew
	Provisional bool
	// Resumed is set if some of the rows were staged by another attempt or task.
	Resumed bool
	// InPlace are the URIs of the source's own files, which then stand in for staged ones.
	InPlace []string

	// For a merge: the rows that give way, and the source's whole fingerprint.
	Replace schema.Selection
	Seen    *fingerprint.Sum // of the rows that give way, as the merge found them
	Whole   Rows
	Repair  string
	Stream  ledger.Stream

	Scattered bool
	Carrying  ledger.Carrying
}

func (p Publisher) write(change Change) engine.Write {
	write := engine.Write{
		ID:     plan.Digest(p.StateID, p.Entry.Target, p.Epoch(), change.Rows.Files),
		Table:  p.definition(),
		Create: change.Load, Replace: change.Replace, Seen: change.Seen, Axis: change.Axis, Chunks: change.Rows.Chunks,
		After: p.Epoch(), Stamp: engine.Stamp{State: p.StateID, Source: p.stampedSource()},
	}
	for _, name := range change.Rows.Files {
		write.Files = append(write.Files, p.State.URI(name))
	}
	if write.Copies = change.Rows.Copies; write.Copies != nil {
		write.ID = plan.Digest(write.ID, write.Copies)
	}
	if change.InPlace != nil { // unlike a staged file, one of these may come to hold other rows
		write.ID, write.Files = plan.Digest(write.ID, change.InPlace, change.Rows.Chunks.Total()), change.InPlace
	}
	return write
}

// Publish loads the rows beside the target, checks them there against the fingerprints taken from
// the source, and only then puts them in place, in one step.
func (p Publisher) Publish(ctx context.Context, change Change) error {
	if !p.Entry.Split {
		return p.publish(ctx, change)
	}
	return p.Exclusively(ctx, p.Entry, func(ctx context.Context) error {
		now, err := p.Target.Describe(ctx, p.Entry.Target)
		if err != nil && !errors.Is(err, engine.ErrNoTable) {
			return err
		} else if now.Stamp.Epoch != p.Epoch() { // another task also found every share in
			return fault.Interrupt("%w; run again", engine.ErrStaleEpoch)
		}
		return p.publish(ctx, change)
	})
}

func (p Publisher) publish(ctx context.Context, change Change) error {
	write, usage := p.write(change), meter.From(ctx)
	stop := usage.Phase("stage")
	staged, err := p.Target.Stage(ctx, write)
	stop()
	if err == nil {
		err = p.verify(ctx, write, change.Rows.Checksum, staged)
	}
	if err != nil && change.Resumed && !fault.IsRefusal(err) && !errors.Is(err, errDamaged) {
		err = p.doubtInherited(ctx, err)
	}
	if err == nil && change.Load {
		write.Axis, write.Chunks, err = p.rechunk(ctx, write, staged)
		change.Axis, change.Rows.Chunks = write.Axis, write.Chunks
	}
	if err != nil && change.InPlace != nil {
		err = fmt.Errorf("%w: %w", ErrNotInPlace, err)
	} else if err == nil {
		err = p.apply(ctx, change, write, staged)
	}
	if !staged.IsZero() && (err == nil || errors.Is(err, errDamaged) || errors.Is(err, ErrNotInPlace) || errors.Is(err, engine.ErrStaleEpoch) || errors.Is(err, engine.ErrRowsChanged)) {
		p.discard(ctx, staged)
	} else if write.Copies != nil && fault.IsRefusal(err) { // the source may have forgotten their snapshot
		p.ClearStaging(ctx)
	}
	if errors.Is(err, engine.ErrStaleEpoch) {
		return fault.Interrupt("%w; run again", err)
	}
	return err
}

// doubtInherited takes the failure to load or read back files that another attempt has staged.
func (p Publisher) doubtInherited(ctx context.Context, err error) error {
	if p.Unsynced && !p.State.Remote() && ctx.Err() == nil && !fault.IsInterruption(err) {
		p.ClearStaging(ctx)
		return fault.Interrupt("%w; a crash may have cut a staged file short, so run again to stage the table anew", err)
	}
	return fmt.Errorf("%w; if this recurs, a staged file may be damaged, so remove %s and run again", err, p.State.URI(p.Staging()))
}

// ErrNotInPlace means that nothing was published from the source's own files, and that staged ones may do better.
var ErrNotInPlace = errors.New("the files cannot be loaded where they lie")

func (p Publisher) apply(ctx context.Context, change Change, write engine.Write, staged schema.Name) (err error) {
	defer meter.From(ctx).Phase("publish")()
	if write.Stamp.Epoch, err = p.enter(ctx, change, write); err != nil {
		return err
	}
	if change.Load { // the entry has closed the gate, so no swap can come in between
		if err := p.checkViewsAbove(ctx); err != nil {
			return err
		}
		if err := p.narrowView(ctx); err != nil {
			return err
		}
	}
	return p.watching(ctx, write, func() error { return p.Target.Apply(ctx, write, staged) })
}

// commit enters a write, and runs its statements.
func (p Publisher) commit(ctx context.Context, merger engine.Merger, change Change, write engine.Write, statements []string) (err error) {
	defer meter.From(ctx).Phase("publish")()
	if write.Stamp.Epoch, err = p.enter(ctx, change, write); err == nil {
		err = p.watching(ctx, write, func() error { return merger.Commit(ctx, write, statements) })
	}
	if errors.Is(err, engine.ErrStaleEpoch) {
		return fault.Interrupt("%w; run again", err)
	}
	return err
}

// batches cuts the changing rows so that no statement touches more daily partitions than it may.
func batches(write engine.Write, limits engine.MergeLimits, changing fingerprint.Chunks) []schema.Selection {
	axis := write.Axis
	if axis.Column != write.Table.Partition || write.Table.PartitionBy != "day" {
		return schema.Slices(axis, nil)
	}
	var cuts []int64
	var days int64
	for _, changed := range fingerprint.Differences(changing, fingerprint.Chunks{}) {
		width := changed.Span.Last - changed.Span.First + 1
		if days += width; days > limits.Days && !changed.Null {
			cuts, days = append(cuts, changed.Span.First), width
		}
	}
	return schema.Slices(axis, cuts)
}

// enter puts a write in the ledger, and gives its epoch.
func (p Publisher) enter(ctx context.Context, change Change, write engine.Write) (int64, error) {
	whole := change.Whole
	if change.Load {
		whole = change.Rows
	}
	epoch, err := p.Ledger.EnterWrite(ctx, &ledger.Write{
		ID: write.ID, Load: change.Load, Layout: p.Layout.Digest(), Values: p.Layout.ValuesDigest(), Columns: write.Table.Columns, Axis: change.Axis,
		Rows: whole.Chunks.Total().Rows, Boundary: change.Boundary, Provisional: change.Provisional, Changes: whole.Changes,
		Source: p.sourceColumns(), WithChildren: len(p.Snapshot.Table().Partitions) > 0, Repair: change.Repair, Stream: change.Stream,
		Scattered: change.Scattered, Carrying: change.Carrying,
	}, whole.Chunks)
	if err != nil {
		return 0, err
	}
	return epoch, p.checkNotHandedOver(ctx, p.Entry.Target)
}

// CheckLoad refuses what the warehouse would, or what would break a switched view, before hours go into reading the source.
func (p Publisher) CheckLoad(ctx context.Context) error {
	if _, err := p.viewAfterLoad(ctx, p.Cutovers.swapOf(p.Entry.Target)); err != nil {
		return err
	}
	if err := p.checkViewsAbove(ctx); err != nil {
		return err
	}
	if checker := p.Target.Can().WriteChecker; checker != nil {
		return checker.CheckWrite(ctx, p.write(Change{Load: true}))
	}
	return nil
}

// stampedSource stays as it is in a merge without a source, which has no identity.
func (p Publisher) stampedSource() string {
	if p.Source.Identity() == "" && p.Written != nil {
		return p.Existing.Stamp.Source
	}
	return p.SourceDigest()
}

func (p Publisher) sourceColumns() (columns schema.Columns) {
	for _, column := range p.Layout.Columns {
		columns = append(columns, schema.Column{Name: column.Source.Name, Type: column.Source.Type})
	}
	return columns
}
