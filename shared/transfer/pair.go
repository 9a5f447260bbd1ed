// Package transfer moves and measures one table's rows: read, fingerprint, stage, verify, publish.
package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/dualrun/dualrun/shared/base/fault"
	"github.com/dualrun/dualrun/shared/base/meter"
	"github.com/dualrun/dualrun/shared/engine"
	"github.com/dualrun/dualrun/shared/plan"
	"github.com/dualrun/dualrun/shared/plan/convert"
	"github.com/dualrun/dualrun/shared/proof/ledger"
	"github.com/dualrun/dualrun/shared/sql/sqlgen"
	"github.com/dualrun/dualrun/shared/value/fingerprint"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// Pair is one table on both sides: a snapshot of the source, and the target as it was just before.
type Pair struct {
	*Sides
	Entry    plan.Table
	Ledger   ledger.Table
	Snapshot engine.Snapshot
	Layout   *convert.Layout
	// Existing is nil if there is no target table.
	Existing *engine.Relation
	// Definition is a digest of its SQL, if the entry is a view's.
	Definition string
	// Written is our write that is in effect there, or nil.
	Written *ledger.Write
	// WrittenBy is the run that made it.
	WrittenBy string
	// TargetFilter is the plan's condition on the target, once ApplyWhere has been called.
	TargetFilter string
	// Clues are what reading and summing take besides the sums.
	Clues fingerprint.Clues
	// Unsynced is set where little is lost if a crash of the machine takes the staged files with it.
	Unsynced bool

	// Version is the source's, if the table is large enough for that to matter.
	Version string

	renames  renames
	atCutOff bool
	// keysOnly is set where only a key is read, which is metered apart from rows.
	keysOnly bool
	// revision is the latest at which the target is known to hold what we published, if we are keeping track.
	revision string
	// wrote is the epoch of the write that was made through this Pair, if any.
	wrote int64

	readPublished sync.Once
	published     fingerprint.Chunks
	publishedErr  error
}

// ErrNoSourceTable is in Open's refusal of a table that the source does not have.
var ErrNoSourceTable = errors.New("no table")

// Open looks at a table on both sides. The caller closes the Pair.
func (s *Sides) Open(ctx context.Context, entry plan.Table) (*Pair, error) {
	defer meter.From(ctx).Phase("open")()
	if s.Source.Identity() == s.Target.Identity() && entry.Source == entry.Target && entry.Query.Source == entry.Query.Target {
		return nil, fault.Refuse("the source and the target are the same table, which proves nothing; name another `target` in the plan")
	}
	p := &Pair{Sides: s, Entry: entry, Ledger: ledger.Of(s.State, entry.Target, s.Run)}
	current, err := s.sourceNow(ctx, entry)
	if err != nil {
		return nil, err
	} else if entry.IsMetric() {
		return p, p.openQueries(ctx)
	}
	known, err := p.describeTarget(ctx)
	if err != nil {
		return nil, err
	}
	saved, err := s.recallSaved(ctx, entry)
	if err != nil || p.useSaved(saved, func() error { return p.settle(ctx, entry, known) }) {
		return p, err
	}
	p.Snapshot, err = p.snapshot(ctx, current)
	if errors.Is(err, engine.ErrNoTable) {
		return nil, fault.Refuse("the source has %w %s; correct its name in the plan, where case matters, or remove it", ErrNoSourceTable, entry.Source)
	} else if err != nil {
		return nil, err
	}
	p.noteCutOff(ctx)
	if err := cmp.Or(p.checkApart(), p.settle(ctx, entry, known), p.noteVersion(ctx)); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Pair) openQueries(ctx context.Context) (err error) {
	target := p.Target.Can().Queries
	if p.Source.Can().Queries == nil || target == nil {
		return fault.Refuse("a metric needs a source and a target that both run SQL; remove it from the plan")
	}
	saved, err := p.recallSaved(ctx, p.Entry)
	if err != nil {
		return err
	}
	if saved != nil {
		then := *p.Sides
		then.AsOf = saved.AsOf
		p.Sides = &then
	}
	p.Existing = &engine.Relation{Name: p.Entry.Target, IsView: true, Query: sqlgen.Bind(p.Target.Dialect(), p.Entry.Query.Target, p.AsOf)}
	if p.Existing.Columns, err = target.DescribeQuery(ctx, p.Existing.Query); err != nil {
		return fmt.Errorf("the target's query: %w", err)
	}
	if p.useSaved(saved, p.ResolveWide) {
		return nil
	}
	source, err := p.sourceFor(ctx, p.Entry)
	if err != nil {
		return err
	}
	if p.Snapshot, err = source.Can().Queries.SnapshotQuery(ctx, p.Entry.Query.Source, p.AsOf); err != nil {
		return fmt.Errorf("the source's query: %w", err)
	}
	p.noteCutOff(ctx)
	if err = p.ResolveWide(); err != nil {
		p.Close()
	}
	return err
}

// ResolveWide lays the table out with the widest type for decimals without declared limits, so that
// they can be compared with a target that has rounded them.
func (p *Pair) ResolveWide() error {
	known := slices.Clone(p.Existing.Columns)
	for i, column := range known {
		if column.Type.Kind != schema.String {
			known[i].Type = schema.BigNumeric
		}
	}
	return p.Resolve(known)
}

// describeTarget gives the columns from which decimals without declared limits take their types.
func (p *Pair) describeTarget(ctx context.Context) (schema.Columns, error) {
	existing, definition, err := Describe(ctx, p.Target, p.Entry)
	if errors.Is(err, engine.ErrNoTable) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	p.Existing, p.Definition = &existing, definition
	if existing.Stamp.State != p.StateID || existing.Stamp.Epoch == 0 {
		return existing.Columns, nil
	}
	entry, err := p.Ledger.Get(ctx, existing.Stamp.Epoch)
	if err != nil {
		return nil, err
	} else if entry.Write == nil {
		return nil, fault.Refuse("%s carries a stamp that its ledger does not know; restore the newest backup of the state or, unless the table has been handed over, drop it and load it again", p.Entry.Target)
	}
	p.Written, p.WrittenBy = entry.Write, entry.Run
	return p.Written.Columns, nil
}

// Resolve lays the table out anew, keeping the known types of decimals without declared limits.
func (p *Pair) Resolve(known schema.Columns) (err error) {
	p.Layout, err = convert.Resolve(p.Snapshot.Table(), p.withoutStaleLines(), known, p.Target.MaxDecimalDigits())
	if err != nil {
		return err
	}
	if column, ok := p.Layout.Shaped(); ok && !p.Target.Can().HoldsShapes {
		return fault.Refuse("this kind of target takes no %s; remove the `type` of %q from the plan", column.Target.Type, column.Source.Name)
	}
	return nil
}

// Close ends the snapshot. Do so as soon as the reading is done: it holds a lock in the source.
func (p *Pair) Close() { p.Snapshot.Close() }

// Epoch is that of the write in effect, or 0.
func (p *Pair) Epoch() int64 {
	if p.Existing == nil {
		return 0
	}
	return p.Existing.Stamp.Epoch
}

// SourceDigest stands for the database and the table that feed the target.
func (p *Pair) SourceDigest() string { return plan.Digest(p.Source.Identity(), p.Entry.Source) }

// KeyPositions are those of the key among the target's columns.
func (p *Pair) KeyPositions() (positions []int) {
	for _, name := range p.Layout.TargetNames(p.Entry.Key...) {
		positions = append(positions, p.Layout.Target().Index(name))
	}
	return positions
}
