package merge

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dualrun/dualrun/jobs/incremental-merge/events"
	"github.com/dualrun/dualrun/shared/sql/sqlgen"
	"github.com/dualrun/dualrun/shared/transfer"
	"github.com/dualrun/dualrun/shared/value/batch"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// stager is one reader's way from events to a staged file.
type stager struct {
	sighted
	in         *intake
	partitions []schema.Name
	decoder    *events.Rows
	trail      *events.Trail
	builder    *batch.Builder
	convert    func(arrow.RecordBatch) (arrow.RecordBatch, error)
	keyer      *keyer
	thinner    *thinner
	summer     *transfer.Tally
	file       batch.Emit

	tableSchema *arrow.Schema
	lastFile    int
}

func newStager(in *intake) *stager {
	pair := in.pair
	s := &stager{
		sighted: newSighted(), in: in, partitions: pair.Snapshot.Table().Partitions,
		trail: in.audit.NewTrail(), decoder: events.NewRows(pair.Layout, in.optional), convert: pair.Layout.NewConverter().Convert, keyer: newKeyer(pair), summer: pair.NewTally(pair.Axis(), true),
		tableSchema: batch.Schema(pair.Layout.Target()),
	}
	s.builder = batch.NewBuilder(slices.Concat(pair.Layout.Read(), sqlgen.ChangeColumns), s.flush)
	s.thinner = newThinner(pair.ChangeColumns(), s.write)
	return s
}

func isOf(e *events.Event, table schema.Name) bool {
	return len(e.Table) == 0 || string(e.Table) == table.Table && (len(e.Schema) == 0 || string(e.Schema) == table.Schema)
}

func (s *stager) take(file, line int, e *events.Event, problem error) error {
	if err := s.enter(file); err != nil {
		return err
	}
	whole := isOf(e, s.in.pair.Entry.Source)
	if !whole && !slices.ContainsFunc(s.partitions, func(part schema.Name) bool { return isOf(e, part) }) {
		if len(s.others) < namedOthers {
			s.others[string(e.Schema)+"."+string(e.Table)] = true
		}
		return nil
	}
	if !s.admitsDatabase(e) {
		return nil
	}
	s.events++
	s.binlog.Add(&e.Place)
	switch origin := originOf(file, line); {
	case s.in.floor.Saw(&e.Place):
	case e.Initial && s.in.loadedAt != 0:
		return errStartsLate
	case problem != nil:
		s.in.hold(origin, problem)
	case e.Op == events.Truncate && !whole:
		s.truncatedPart = true
	case e.Op == events.Truncate:
		s.truncate(&sqlgen.Moment{Position: string(e.Position), Time: e.Time})
	case s.decoder.MovesKey(e):
		return errors.Join(s.add(e.Former(), origin), s.add(e, origin))
	default:
		return s.add(e, origin)
	}
	return nil
}

// enter ends the thinner's view between files where it can, since a key's changes tend to share a file.
func (s *stager) enter(file int) error {
	if file == s.lastFile {
		return nil
	}
	s.lastFile = file
	if s.thinner.bytes < thinnerBytes/4 {
		return nil
	}
	return s.finish()
}

func (s *stager) add(e *events.Event, origin int64) error {
	size, problem := s.decoder.Append(e, s.builder.Vectors)
	if problem != nil {
		s.in.hold(origin, problem)
		return nil
	}
	s.trail.Add(e, s.decoder, origin)
	c := change{position: e.Position, unchanged: s.decoder.Unchanged, time: e.Time, origin: origin, deleted: e.Op == events.Delete}
	if e.Backfill { // a change that is dated a little before the read may have committed after it
		c.time, s.backfilled = c.time-s.in.pair.Entry.Merge.Lag().Milliseconds(), true
	} else {
		s.newest, s.logged = s.newest.Later(e.Mark()), true
	}
	s.deletes = s.deletes || c.deleted
	c.appendTo(s.builder.Vectors[len(s.in.pair.Layout.Columns):])
	return s.builder.EndRow(size)
}

// flush applies the plan's rules. It halves a batch that they refuse, down to the rows at fault.
func (s *stager) flush(rows arrow.RecordBatch) error {
	converted, problem := s.convert(rows)
	if problem == nil {
		return s.thinner.add(s.keyer.join(converted, rows.Columns()[converted.NumCols():]))
	}
	s.convert = s.in.pair.Layout.NewConverter().Convert // the other is left in the middle of a column
	if count := rows.NumRows(); count > 1 {
		return errors.Join(s.flush(rows.NewSlice(0, count/2)), s.flush(rows.NewSlice(count/2, count)))
	}
	s.in.hold(batch.Integers(rows.Column(int(rows.NumCols())-1), nil)[0], problem)
	return nil
}

// write fingerprints the table's own columns of some changes, and stages them.
func (s *stager) write(changes arrow.RecordBatch) error {
	own := len(s.in.pair.Layout.Columns)
	s.summer.Add(array.NewRecordBatch(s.tableSchema, changes.Columns()[:own], changes.NumRows()))
	return s.file(changes)
}

// finish stages what is still waiting.
func (s *stager) finish() error {
	if err := s.builder.Flush(); err != nil {
		return err
	}
	return s.thinner.flush()
}
