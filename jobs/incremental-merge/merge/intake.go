package merge

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/dualrun/dualrun/jobs/incremental-merge/events"
	"github.com/dualrun/dualrun/shared/base/meter"
	"github.com/dualrun/dualrun/shared/base/parallel"
	"github.com/dualrun/dualrun/shared/plan"
	"github.com/dualrun/dualrun/shared/sql/sqlgen"
	"github.com/dualrun/dualrun/shared/storage"
	"github.com/dualrun/dualrun/shared/transfer"
	"github.com/dualrun/dualrun/shared/value/batch"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// A message names so many other tables.
const namedOthers = 3

// sighted is what some events have shown, besides their rows.
type sighted struct {
	events                      int64
	deletes, backfilled, logged bool
	truncated                   *sqlgen.Moment
	truncatedPart               bool
	newest                      events.Mark
	binlog                      events.Binlog
	others                      map[string]bool
	// databases are those of the table's events, skipped or not.
	databases map[string]bool
}

func newSighted() sighted { return sighted{others: map[string]bool{}, databases: map[string]bool{}} }

func (s *sighted) truncate(moment *sqlgen.Moment) {
	if moment != nil && (s.truncated == nil || moment.Position > s.truncated.Position) {
		s.truncated = moment
	}
}

// intake reads events side by side, in flat memory, and stages them as changes.
type intake struct {
	pair     *transfer.Pair
	feed     feed
	files    []storage.Object
	floor    events.Floor
	loadedAt int64 // in milliseconds, if a stream has to reach back to then
	optional []string
	// database is empty if the events of any are taken.
	database string

	mu sync.Mutex
	sighted
	rows     transfer.Rows
	partial  map[string]bool
	outgrown map[string]schema.Type
	held     map[int]*heldFile
	listed   int
	orphans  bool
	keyless  bool
	audit    events.Audit
	losses   map[events.Loss]bool
}

func newIntake(pair *transfer.Pair, p *progress, source feed, files []storage.Object) *intake {
	in := &intake{
		pair: pair, feed: source, files: files, floor: events.NewFloor(p.Floor, pair.Entry.Merge.Lag()),
		optional: slices.DeleteFunc(pair.Layout.Target().Names(), func(name string) bool { return slices.Contains(p.Columns, name) }),
		sighted:  newSighted(), database: cmp.Or(pair.Entry.Merge.Database, pair.Source.Can().Database),
		partial: map[string]bool{}, outgrown: map[string]schema.Type{}, held: map[int]*heldFile{},
		losses: map[events.Loss]bool{},
	}
	if pair.Entry.Load != plan.LoadNone && !p.Floor.Time.IsZero() {
		in.loadedAt = p.Floor.Time.UnixMilli()
	}
	return in
}

// An origin is a file's number and an event's line in it.
func originOf(file, line int) int64 { return int64(file)<<32 | int64(line) }

func (in *intake) hold(origin int64, problem error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	at := int(origin >> 32)
	if in.held[at] == nil {
		in.held[at] = &heldFile{File: in.feed.uri(in.files[at].Name), object: in.files[at]}
	}
	file := in.held[at]
	if file.Count++; file.Count == 1 || file.Count <= listedOfFile && in.listed < listedOfTable {
		in.listed++
		file.Events = append(file.Events, heldEvent{int(uint32(origin)), problem.Error()})
	}
	in.orphans = in.orphans || errors.Is(problem, events.ErrOrphan)
	in.keyless = in.keyless || errors.Is(problem, events.ErrKeyless)
}

func (in *intake) stage(ctx context.Context) error {
	defer meter.From(ctx).Phase("extract")()
	in.pair.Unsynced = true // nothing resumes a merge
	group, ctx := parallel.NewGroup(ctx)
	for _, read := range in.feed.readers(ctx, in.files, in.pair.Readers) {
		group.Go(func() error {
			if err := in.pair.Reading.Acquire(ctx, 1); err != nil { // each reader holds a row group in memory
				return err
			}
			defer in.pair.Reading.Release(1)
			s := newStager(in)
			files, err := in.pair.Reader().StageFile(ctx, transfer.Output{Folder: in.pair.Staging() + "/merge", Columns: in.pair.ChangeColumns()}, func(file batch.Emit) error {
				s.file = file
				if err := read(s.take); err != nil {
					return err
				}
				return s.finish()
			})
			in.gather(s, files)
			return err
		})
	}
	return group.Wait()
}

func (in *intake) gather(s *stager, files []string) {
	s.trail.Close()
	in.mu.Lock()
	defer in.mu.Unlock()
	if s.summer.Chunks.Total().Rows > 0 {
		in.rows.Add(transfer.Rows{Chunks: s.summer.Chunks, Checksum: s.summer.Checksum(), Files: files})
	}
	in.events, in.newest = in.events+s.events, in.newest.Later(s.newest)
	in.deletes, in.backfilled, in.logged = in.deletes || s.deletes, in.backfilled || s.backfilled, in.logged || s.logged
	in.truncatedPart = in.truncatedPart || s.truncatedPart
	in.truncate(s.truncated)
	in.binlog.Join(s.binlog)
	maps.Copy(in.losses, s.decoder.Losses)
	maps.Copy(in.others, s.others)
	maps.Copy(in.databases, s.databases)
	maps.Copy(in.outgrown, s.decoder.Outgrown)
	for i, column := range in.pair.Layout.Columns {
		if s.decoder.Partial[i] {
			in.partial[column.Target.Name] = true
		}
	}
}
