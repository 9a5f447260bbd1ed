package transfer

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/dualrun/dualrun/shared/base/meter"
	"github.com/dualrun/dualrun/shared/engine"
	"github.com/dualrun/dualrun/shared/plan"
	"github.com/dualrun/dualrun/shared/plan/convert"
	"github.com/dualrun/dualrun/shared/sql/sqlgen"
	"github.com/dualrun/dualrun/shared/value/fingerprint"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// A selection that only spares an engine some scanning is not worth more comparisons on every row.
const pruningSpans = 16

// CanPatch reports whether only the changed rows need move, provided that the target is as it was published.
func (c *Carrier) CanPatch() bool {
	if c.since == nil || c.adopted || !c.standing.Proven || c.Target.Can().Merger == nil {
		return false
	}
	written, left := c.since.written.Total().Rows, c.since.left.Total().Rows
	countable := left == 0 || len(c.since.changes) == 0 // nobody knows whether a rule had changed a row that has left
	return written+left > 0 && countable
}

// hasKey reports whether no two rows of the target can have the same key, so that a key stands for its row.
func (c *Carrier) hasKey() bool {
	key := c.Snapshot.Table().Key
	names := c.Layout.TargetNames(key...)
	return c.Snapshot.Can().Track.HasUniqueKey() && len(names) == len(key) && !slices.ContainsFunc(names, func(name string) bool {
		column, unchanged := c.Layout.InSQL(name)
		return !unchanged || column.Type.Kind == schema.Float64
	})
}

// Patch is the source's written rows, staged beside the target, and the target's rows that give way. Close it.
type Patch struct {
	// Added and Removed are the fingerprints of those rows, and After those of the whole table.
	Added, Removed fingerprint.Chunks
	After          Rows

	carrier  *Carrier
	write    engine.Write
	staged   schema.Name
	removals []sqlgen.Summary
	scratch  []schema.Name
}

// ErrNoPatch means that the changes do not add up, so that the source has to be hashed.
var ErrNoPatch = errors.New("the changed rows do not account for the counts")

// Patch prepares one. The rows that the engine proves unwritten are among those that the target has.
// So once the written ones are in, a chunk with as many rows as the source's has the very same ones.
func (c *Carrier) Patch(ctx context.Context) (*Patch, error) {
	c.ClearStaging(ctx)
	p := &Patch{carrier: c}
	err := p.prepare(ctx)
	if errors.Is(err, ErrNoPatch) {
		c.since = nil
	}
	if err != nil {
		p.Close(ctx)
		return nil, err
	}
	return p, nil
}

func (p *Patch) prepare(ctx context.Context) error {
	c, since := p.carrier, p.carrier.since
	find := p.byChunk
	if c.hasKey() {
		find = p.byKey
	}
	rows, err := find(ctx)
	if err != nil {
		return err
	}
	p.Added = rows.Chunks
	p.After = Rows{Chunks: since.before.Minus(p.Removed).Plus(p.Added), Changes: convert.Changes{}}
	p.After.Changes.Add(since.changes)
	p.After.Changes.Add(rows.Changes)
	if len(fingerprint.Differences(p.After.Chunks.Counts(), since.counts)) > 0 {
		return ErrNoPatch
	}
	if err := c.Reader().ConfirmDecoder(ctx); err != nil {
		return err
	}
	return c.confirmSource(ctx, p.After.Chunks, p.Added, c.turn)
}

// byChunk is for a table without a key. It replaces the chunks that a row has left, and adds to the others.
func (p *Patch) byChunk(ctx context.Context) (rows Rows, err error) {
	c, axis := p.carrier, p.carrier.Axis()
	written := c.since.written
	if replaced, ok := occupied(axis, c.since.left); ok {
		if rows, err = c.read(ctx, c.Pair, replaced, axis, ""); err != nil {
			return rows, err
		}
		p.Removed, written = c.since.before.Within(replaced), written.Minus(written.Within(replaced))
		p.removals = append(p.removals, c.Comparer().TargetSummary(nil, replaced))
	}
	if grown, ok := occupied(axis, written); ok {
		for _, replaced := range p.removals {
			grown = grown.Without(replaced.Where)
		}
		appended, err := c.read(ctx, c.Pair, grown, axis, c.since.condition)
		if err != nil {
			return rows, err
		}
		rows.Add(appended)
	}
	return rows, p.stageRows(ctx, rows)
}

// byKey removes the former rows of the written keys. Where more have left than those, it compares keys.
func (p *Patch) byKey(ctx context.Context) (rows Rows, err error) {
	c, axis := p.carrier, p.carrier.Axis()
	written, isWritten := occupied(axis, c.since.written)
	if isWritten {
		if rows, err = c.read(ctx, c.Pair, written.Coarsened(pruningSpans), axis, c.since.condition); err != nil {
			return rows, err
		}
	}
	if err := p.stageRows(ctx, rows); err != nil {
		return rows, err
	}
	key := c.Layout.TargetNames(c.Snapshot.Table().Key...)
	if left, ok := occupied(axis, c.since.left); ok && isWritten {
		former := c.Comparer().TargetSummary(c.Layout.Target().Names(), left.Coarsened(pruningSpans))
		former.Filter = former.KeyIn(c.Target.Dialect(), key, p.staged)
		if p.Removed, err = p.remove(ctx, former); err != nil {
			return rows, err
		}
	}
	deleted := c.since.left.Minus(p.Removed.Counts())
	if deleted.Overdrawn() {
		return rows, ErrNoPatch
	}
	if thinned, ok := occupied(axis, deleted); ok {
		err = p.removeDeleted(ctx, key, thinned)
	}
	return rows, err
}

// removeDeleted leaves, in some chunks, only the rows whose keys the source still has unwritten.
func (p *Patch) removeDeleted(ctx context.Context, key []string, thinned schema.Selection) error {
	c := p.carrier
	keys := c.Narrowed(key)
	keys.keysOnly = true
	kept, err := c.read(ctx, keys, thinned, schema.Axis{}, "NOT ("+c.since.condition+")")
	if err != nil {
		return err
	}
	_, staged, err := p.stage(ctx, keys, kept, schema.Axis{})
	if err != nil {
		return err
	}
	gone := c.Comparer().TargetSummary(c.Layout.Target().Names(), thinned)
	gone.Filter = "NOT " + gone.KeyIn(c.Target.Dialect(), key, staged)
	removed, err := p.remove(ctx, gone)
	p.Removed = p.Removed.Replaced(thinned, removed)
	return err
}

// remove notes rows of the target that give way, and gives their fingerprints.
func (p *Patch) remove(ctx context.Context, rows sqlgen.Summary) (fingerprint.Chunks, error) {
	defer meter.From(ctx).Phase("resolve")()
	rows.Shift = p.carrier.since.before.Shift
	p.removals = append(p.removals, rows)
	return p.carrier.Target.Summarize(ctx, rows)
}

// read stages some columns of the selected rows, or of those among them that meet a condition.
func (c *Carrier) read(ctx context.Context, columns *Pair, selection schema.Selection, axis schema.Axis, condition string) (Rows, error) {
	defer meter.From(ctx).Phase("extract")()
	const everyRow = "1 = 1"
	source := c.Snapshot.Can().Track
	if err := source.Filter(ctx, cmp.Or(condition, everyRow), c.AsOf); err != nil {
		return Rows{}, err
	}
	rows, err := columns.Reader().Read(ctx, c.Layout.AtSource(selection), axis, c.Staging()+"/merge")
	if err != nil {
		return rows, err
	}
	return rows, source.Filter(ctx, everyRow, c.AsOf)
}

func (p *Patch) stageRows(ctx context.Context, rows Rows) (err error) {
	p.write, p.staged, err = p.stage(ctx, p.carrier.Pair, rows, p.carrier.Axis())
	return err
}

// stage loads rows beside the target, and checks them there.
func (p *Patch) stage(ctx context.Context, columns *Pair, rows Rows, axis schema.Axis) (write engine.Write, staged schema.Name, err error) {
	write = columns.Publisher().write(Change{Rows: rows, Axis: axis})
	write.ID, write.Transient = plan.Digest(write.ID, rand.Text()), true // nothing resumes it
	if len(rows.Files) == 0 {
		return write, staged, nil
	}
	stop := meter.From(ctx).Phase("stage")
	staged, err = columns.Target.Stage(ctx, write)
	stop()
	if p.scratch = append(p.scratch, staged); err != nil {
		return write, staged, err
	}
	return write, staged, columns.Publisher().verify(ctx, write, rows.Checksum, staged)
}

// Commit changes the table and its stamp in one step.
func (p *Patch) Commit(ctx context.Context, change Change) error {
	c := p.carrier
	c.Close()
	merger, d := c.Target.Can().Merger, c.Target.Dialect()
	var deletes, inserts []string
	for _, batch := range batches(p.write, merger.Limits(), p.Added.Plus(p.Removed)) {
		for _, rows := range p.removals {
			deletes = append(deletes, rows.Delete(d, batch))
		}
		if !p.staged.IsZero() {
			inserts = append(inserts, sqlgen.Summary{Table: p.staged, Where: batch}.InsertInto(d, c.Entry.Target, c.Layout.Target().Names()))
		}
	}
	change.Axis, change.Boundary, change.Whole = c.Axis(), c.Snapshot.Boundary(), p.After
	return c.Publisher().commit(ctx, merger, change, p.write, append(deletes, inserts...))
}

// Close drops the scratch tables and the staged files.
func (p *Patch) Close(ctx context.Context) { p.carrier.Publisher().discard(ctx, p.scratch...) }
