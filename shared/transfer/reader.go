package transfer

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dualrun/dualrun/shared/base/fault"
	"github.com/dualrun/dualrun/shared/base/meter"
	"github.com/dualrun/dualrun/shared/base/parallel"
	"github.com/dualrun/dualrun/shared/engine"
	"github.com/dualrun/dualrun/shared/files/parquetfile"
	"github.com/dualrun/dualrun/shared/plan/convert"
	"github.com/dualrun/dualrun/shared/storage"
	"github.com/dualrun/dualrun/shared/value/batch"
	"github.com/dualrun/dualrun/shared/value/fingerprint"
	"github.com/dualrun/dualrun/shared/value/schema"
)

const (
	// A part whose connection drops is read again, as long as the snapshot lives on in another.
	partAttempts = 3
	// The engine hashes this many rows itself in every run.
	sampleRows = 100
)

// Reader reads a pair's source: it applies the plan's value rules, fingerprints the rows, and stages them.
type Reader struct{ *Pair }

// Reader gives the pair's.
func (p *Pair) Reader() Reader { return Reader{p} }

// Rows is what reading some of the source produced.
type Rows struct {
	Chunks  fingerprint.Chunks `json:"chunks"`
	Changes convert.Changes    `json:"changed_by_rule,omitempty"`
	Files   []string           `json:"files,omitempty"`  // objects in the state, if the rows were staged
	Copies  []engine.Copy      `json:"copies,omitempty"` // in place of files
	// Checksum is of those staged rows that this process has read, if the target hands over its rows.
	Checksum batch.Checksum `json:"-"`
}

// Add counts other rows of the same table in.
func (r *Rows) Add(other Rows) {
	if r.Changes == nil {
		r.Changes = convert.Changes{}
	}
	r.Chunks.Merge(other.Chunks)
	r.Changes.Add(other.Changes)
	r.Checksum = r.Checksum.Plus(other.Checksum)
	r.Files, r.Copies = append(r.Files, other.Files...), append(r.Copies, other.Copies...)
}

// EachPart splits a selection of the source and reads the parts side by side, within the run's
// readers. After a dropped connection it calls read again for that part, from its start.
func (r Reader) EachPart(ctx context.Context, selection schema.Selection, read func(context.Context, engine.Part) error) error {
	parts, err := r.Snapshot.Split(ctx, selection)
	if err != nil {
		return err
	}
	return parallel.Sharing(ctx, r.Reading, parts, func(ctx context.Context, _ int, part engine.Part) (err error) {
		for range partAttempts {
			if err = read(ctx, part); !fault.IsInterruption(err) {
				break
			}
		}
		return err
	})
}

// scan reads a part within the run's pace.
func (r Reader) scan(ctx context.Context, columns schema.Columns, part engine.Part, emit batch.Emit) error {
	usage, counter := meter.From(ctx), meter.RowsRead
	if r.keysOnly {
		counter = meter.KeysRead
	}
	return r.Snapshot.Read(ctx, columns, part, func(rows arrow.RecordBatch) error {
		usage.Add(counter, rows.NumRows())
		if err := checkRowSizes(rows); err != nil {
			return err
		}
		if batch.Size(rows) > batch.LongBytes {
			batch.LongTurn.Lock()
			defer batch.LongTurn.Unlock()
		}
		return cmp.Or(emit(rows), r.Pace.wait(ctx, int(rows.NumRows())))
	})
}

// Profile gives exact types to the decimals that have none yet.
func (r Reader) Profile(ctx context.Context) error {
	return r.Layout.Profile(r.Target.MaxDecimalDigits(), func(columns schema.Columns, emit batch.Emit) error {
		defer meter.From(ctx).Phase("profile")()
		return r.EachPart(ctx, schema.Selection{}, func(ctx context.Context, part engine.Part) error {
			return r.scan(ctx, columns, part, emit)
		})
	})
}

// Output says where and in what form rows are written while they are read.
type Output struct {
	Folder  string // in the state; if empty, nothing is written
	Columns schema.Columns
	// Reshape, if set, is called once a part to put a step in front of the file, which also gets the rows' hashes.
	Reshape func(file batch.Emit) func(rows arrow.RecordBatch, hashes []int64) error
}

// Read fingerprints a selection, named as in the source, along a target's axis. Given a folder of
// the state, it also stages the rows there as Parquet in the same pass.
func (r Reader) Read(ctx context.Context, selection schema.Selection, axis schema.Axis, folder string) (Rows, error) {
	if rows, done, err := r.readInPlace(ctx, selection, axis, folder != ""); done || err != nil {
		return rows, err
	}
	return r.ReadInto(ctx, selection, axis, Output{Folder: folder, Columns: r.Layout.Target()})
}

// ReadInto is Read with any form of output.
func (r Reader) ReadInto(ctx context.Context, selection schema.Selection, axis schema.Axis, output Output) (Rows, error) {
	var mu sync.Mutex
	all := Rows{Chunks: fingerprint.Chunks{Shift: fingerprint.FirstShift(axis)}}
	read := r.readPart
	if output.Folder == "" && output.Reshape == nil && r.hashesInSource() {
		read = r.hashPart
	}
	err := r.EachPart(ctx, selection, func(ctx context.Context, part engine.Part) error {
		rows, err := read(ctx, part, axis, output)
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			all.Add(rows)
		}
		return err
	})
	slices.Sort(all.Files)
	return all, err
}

func (r Reader) readPart(ctx context.Context, part engine.Part, axis schema.Axis, output Output) (rows Rows, err error) {
	converter, summer := r.Layout.NewConverter(), r.NewTally(axis, output.Folder != "")
	summer.Take(r.Clues)
	produce := func(emit batch.Emit) error {
		write := func(rows arrow.RecordBatch, _ []int64) error { return emit(rows) }
		if output.Reshape != nil {
			write = output.Reshape(emit)
		}
		return r.scan(ctx, r.Layout.Read(), part, converter.Before(func(converted arrow.RecordBatch) error {
			return write(converted, summer.Add(converted))
		}))
	}
	if output.Folder == "" {
		err = produce(func(arrow.RecordBatch) error { return nil })
	} else {
		rows.Files, err = r.StageFile(ctx, output, produce)
	}
	rows.Chunks, rows.Checksum, rows.Changes = summer.Chunks, summer.Checksum(), converter.Changes
	return rows, err
}

// StageFile writes batches to one new file, and gives its name.
func (r Reader) StageFile(ctx context.Context, output Output, produce func(batch.Emit) error) ([]string, error) {
	name := output.Folder + "/" + strings.ToLower(rand.Text()) + ".parquet"
	store := r.State
	if r.Unsynced {
		store = storage.Unsynced(store)
	}
	return []string{name}, store.Stream(ctx, name, func(w io.Writer) error {
		return parquetfile.WriteBatches(meteredWriter{w, meter.From(ctx)}, output.Columns, produce)
	})
}

type meteredWriter struct {
	io.Writer
	usage *meter.Meter
}

func (w meteredWriter) Write(data []byte) (int, error) {
	w.usage.Add(meter.BytesStaged, int64(len(data)))
	return w.Writer.Write(data)
}

// ConfirmDecoder has the source hash a sample of rows itself. The loader and the checker share one
// decoder, so without this a fault in it would cancel out.
func (r Reader) ConfirmDecoder(ctx context.Context) error {
	if r.Entry.CompareOnly() { // no loader of ours, and a view would be run a second time
		return nil
	}
	columns := r.Layout.Read()
	var hasher fingerprint.Hasher
	return r.Snapshot.Sample(ctx, columns, sampleRows, func(rows arrow.RecordBatch) error {
		values, theirs := rows.Columns()[:len(columns)], rows.Column(len(columns)).(*array.Int64)
		for row, ours := range hasher.Rows(values, int(rows.NumRows())) {
			if theirs.IsValid(row) && theirs.Value(row) != ours && rowFits(values, columns, row) {
				return errors.New("the source's own hash of a row differs from that of the row as dualrun decoded it, so nothing was trusted; please report this with the table's column types")
			}
		}
		return nil
	})
}

// rowFits excuses a row with a value such as infinity, for which the decoder has only a stand-in.
func rowFits(values []arrow.Array, columns schema.Columns, row int) bool {
	for i, column := range values {
		if !batch.AllFit(array.NewSlice(column, int64(row), int64(row)+1), columns[i].Type, nil) {
			return false
		}
	}
	return true
}

// Mine reports whether one of a table's numbered slices is this task's.
func (r Reader) Mine(slice int) bool { return !r.Entry.Split || slice%r.Task.Count == r.Task.Index }
