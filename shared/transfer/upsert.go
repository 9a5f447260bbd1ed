package transfer

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/dualrun/dualrun/shared/base/fault"
	"github.com/dualrun/dualrun/shared/base/meter"
	"github.com/dualrun/dualrun/shared/base/parallel"
	"github.com/dualrun/dualrun/shared/engine"
	"github.com/dualrun/dualrun/shared/plan"
	"github.com/dualrun/dualrun/shared/proof/ledger"
	"github.com/dualrun/dualrun/shared/sql/sqlgen"
	"github.com/dualrun/dualrun/shared/value/batch"
	"github.com/dualrun/dualrun/shared/value/fingerprint"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// ChangeColumns are those of a staged change.
func (p *Pair) ChangeColumns() schema.Columns {
	return slices.Concat(p.Layout.Target(), sqlgen.ChangeColumns)
}

// Merger gives the target, if it can change a table in place.
func (p Publisher) Merger() (engine.Merger, error) {
	merger := p.Target.Can().Merger
	if merger == nil {
		return nil, fault.Refuse("this kind of target cannot change a table in place; set `merge: {by: diff}`, and load it again after a change to its columns")
	}
	return merger, nil
}

// Upsert is staged changes, resolved against the table and ready to be committed. Close it.
type Upsert struct {
	// Keys is how many keys have a newer change.
	Keys int64
	// Same reports that the merge changes no row.
	Same bool
	// Orphans are the origins of the changes that are left out, because they keep a value that the table never had.
	Orphans []int64
	// Drifted counts the chunks that the changes touch and that were no longer as we had published them.
	Drifted int
	// Before and After are the whole table's fingerprints.
	Before, After fingerprint.Chunks

	publisher Publisher
	merger    engine.Merger
	write     engine.Write
	checksum  batch.Checksum
	sql       sqlgen.Merge
	// changing has the chunks that lose or gain a row.
	changing fingerprint.Chunks
	// deletes is set if some staged change is one.
	deletes bool
}

// Prepare loads staged files with ChangeColumns, checks them against their fingerprints, and works
// out what they do to the table. It reads only the chunks that they touch, and the keys of the others.
func (p Publisher) Prepare(ctx context.Context, rows Rows, deletes bool, history *sqlgen.History) (*Upsert, error) {
	u := p.newUpsert(rows, history)
	u.deletes = deletes
	if err := u.resolve(ctx, u.touched); err != nil {
		u.Close(ctx)
		return nil, err
	}
	return u, nil
}

func (p Publisher) newUpsert(rows Rows, history *sqlgen.History) *Upsert {
	u := &Upsert{publisher: p, checksum: rows.Checksum, write: p.write(Change{Rows: rows, Axis: p.Axis()})}
	u.write.ID = plan.Digest(u.write.ID, rand.Text()) // nothing resumes it
	u.sql = sqlgen.Merge{Dialect: p.Target.Dialect(), Key: p.Layout.TargetNames(p.Entry.Key...), History: history}
	return u
}

func (u *Upsert) resolve(ctx context.Context, touched func(context.Context) (schema.Selection, error)) (err error) {
	p, history := u.publisher, u.sql.History
	if u.merger, err = p.Merger(); err != nil {
		return err
	}
	if err := u.stage(ctx); err != nil {
		return err
	}
	defer meter.From(ctx).Phase("resolve")()
	if u.Before, err = p.Comparer().Baseline(ctx); err != nil {
		return err
	}
	u.sql.Target = p.Comparer().TargetSummary(p.Layout.Target().Names(), schema.Selection{})
	u.sql.Target.Shift = max(u.Before.Shift, fingerprint.FirstShift(p.Axis()))
	if u.sql.Target.Where, err = touched(ctx); err != nil {
		return err
	}
	if repeats := u.sql.Repeats(); repeats != "" {
		if err := engine.EachInteger(ctx, p.Target.Query, repeats, func(count *int64) { u.sql.Distinct = *count == 0 }); err != nil {
			return err
		}
	}
	if u.sql.Resolved, err = u.merger.Derive(ctx, u.write, u.sql.Resolve()); err != nil {
		return err
	}
	err = engine.EachInteger(ctx, p.Target.Query, u.sql.Count(), func(count *int64) { u.Keys = *count })
	if err == nil && history != nil && len(history.Partial) > 0 {
		err = engine.EachInteger(ctx, p.Target.Query, u.sql.Orphans(), func(origin *int64) { u.Orphans = append(u.Orphans, *origin) })
	}
	if err != nil {
		return err
	}
	truncates := history != nil && history.Truncating
	if u.Keys == 0 && !truncates {
		u.After, u.Same = u.Before, true
		return nil
	}
	return u.measure(ctx)
}

func (u *Upsert) stage(ctx context.Context) (err error) {
	p, write := u.publisher, u.write
	write.Table.Columns, write.Transient = p.ChangeColumns(), true
	stop := meter.From(ctx).Phase("stage")
	u.sql.Staged, err = p.Target.Stage(ctx, write)
	stop()
	if err != nil {
		return err
	}
	if history := u.sql.History; history != nil {
		columns := history.Columns()
		if err := u.merger.Extend(ctx, engine.Definition{Name: history.Table, Columns: columns, Cluster: columns[:1].Names()}); err != nil {
			return err
		}
	}
	return p.verify(ctx, u.write, u.checksum, u.sql.Staged)
}

// touched selects the chunks that rows go to, and those that they leave.
func (u *Upsert) touched(ctx context.Context) (schema.Selection, error) {
	p, target := u.publisher, u.sql.Target
	if history := u.sql.History; target.Axis.Column == "" || history != nil && history.Truncating {
		return schema.Selection{}, nil
	}
	inKey := slices.Contains(u.sql.Key, target.Axis.Column)
	fixed := p.Entry.Merge.PartitionFixed && target.Axis.Column == u.write.Table.Partition
	queries := []string{u.sql.Chunks(inKey)}
	if !inKey && (!fixed || u.deletes) { // a delete tells only its key
		queries = append(queries, u.sql.FormerChunks(fixed))
	}
	chunks := fingerprint.Chunks{Shift: target.Shift}
	err := engine.EachInteger(ctx, p.Target.Query, strings.Join(queries, " UNION DISTINCT "), func(chunk *int64) { chunks.Count(chunk, target.Shift, 1) })
	return chunks.Occupied(target.Axis), err
}

func (u *Upsert) measure(ctx context.Context) error {
	removedRows, keptRows := u.sql.Split()
	var sums [3]fingerprint.Chunks
	queries := []sqlgen.Summary{removedRows, keptRows}
	if u.addsAllStaged() {
		sums[2] = fingerprint.Chunks{Shift: u.sql.Target.Shift}.Plus(u.write.Chunks)
	} else {
		queries = append(queries, u.sql.Added())
	}
	atOnce := len(queries)
	if u.merger.Limits().OneQueryAtATime {
		atOnce = 1
	}
	err := parallel.Each(ctx, atOnce, queries, func(ctx context.Context, i int, rows sqlgen.Summary) (err error) {
		sums[i], err = u.publisher.Target.Summarize(ctx, rows)
		return err
	})
	if err != nil {
		return err
	}
	removed, kept, added := sums[0], sums[1], sums[2]
	touched := u.sql.Target.Where
	u.Same = removed.Total() == added.Total()
	u.changing.Merge(removed)
	u.changing.Merge(added)
	removed.Merge(kept)
	added.Merge(kept)
	u.Drifted = len(fingerprint.Differences(u.Before.Within(touched), removed))
	u.Before, u.After = u.Before.Replaced(touched, removed), u.Before.Replaced(touched, added)
	return nil
}

// addsAllStaged reports that each staged change becomes a row as it is, so that their verified fingerprints are those of the added rows.
func (u *Upsert) addsAllStaged() bool {
	staged, history := u.write.Chunks, u.sql.History
	whole := !u.deletes && (history == nil || len(history.Partial) == 0)
	return whole && u.Keys == staged.Total().Rows && staged.Shift <= u.sql.Target.Shift
}

// Commit changes the table, its history and its stamp in one step. Standing is the table's before that.
func (u *Upsert) Commit(ctx context.Context, standing ledger.Standing, boundary engine.Boundary, progress string) error {
	p, limits := u.publisher, u.merger.Limits()
	if u.Drifted == 0 {
		if err := p.keepTrack(ctx, standing); err != nil {
			return err
		}
	}
	stream := ledger.Stream{Unproven: true, Progress: progress, LastProof: standing.LastProof}
	if standing.Drifted { // the next write would otherwise clear the doubt
		stream.LastProof = 0
	}
	change := Change{Axis: u.write.Axis, Boundary: boundary, Whole: Rows{Chunks: u.After}, Stream: stream}
	statements := u.sql.Statements(batches(u.write, limits, u.changing), !limits.NoUpdates)
	if err := p.commit(ctx, u.merger, change, u.write, statements); err != nil || p.revision == "" {
		return err
	}
	_, err := p.Ledger.Enter(ctx, ledger.Entry{Pass: &ledger.Pass{Boundary: boundary, Epoch: p.wrote, Revision: p.revision, Stream: stream}})
	return err
}

// Close drops the scratch tables and the staged files.
func (u *Upsert) Close(ctx context.Context) { u.publisher.discard(ctx, u.sql.Staged, u.sql.Resolved) }
