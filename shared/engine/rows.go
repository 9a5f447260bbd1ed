package engine

import (
	"context"
	"runtime"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dualrun/dualrun/shared/sql/sqlgen"
	"github.com/dualrun/dualrun/shared/value/batch"
	"github.com/dualrun/dualrun/shared/value/fingerprint"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// RowReader is a Warehouse that hands over its rows faster than it hashes them.
type RowReader interface {
	// ReadRows emits a summary's columns, under their names there. Each row goes to one of the streams.
	ReadRows(ctx context.Context, rows sqlgen.Summary, streams Streams) error
}

// Streams take batches side by side. Each serves one goroutine at a time.
type Streams []batch.Emit

// NewStreams starts one for each processor, up to the few whose buffers fit any container.
func NewStreams(start func() batch.Emit) Streams {
	const most = 8
	streams := make(Streams, min(runtime.GOMAXPROCS(0), most))
	for i := range streams {
		streams[i] = start()
	}
	return streams
}

// Shared gives an Emit for any number of goroutines, which passes each batch to a stream that is free.
func (s Streams) Shared() batch.Emit {
	free := make(chan batch.Emit, len(s))
	for _, stream := range s {
		free <- stream
	}
	return func(rows arrow.RecordBatch) error {
		stream := <-free
		defer func() { free <- stream }()
		return stream(rows)
	}
}

// SummarizeInGo fingerprints the rows as they are read.
func SummarizeInGo(ctx context.Context, reader RowReader, summary sqlgen.Summary) (fingerprint.Chunks, error) {
	axis := summary.Axis
	if column, ok := summary.Columns.Find(axis.Column); ok {
		axis.Column = column.Name
	}
	var summers []*fingerprint.Summer
	err := reader.ReadRows(ctx, summary, NewStreams(func() batch.Emit {
		summer := fingerprint.NewSummer(axis)
		summer.Chunks.Shift = summary.Shift
		summer.Take(summary.Clues)
		summers = append(summers, summer)
		return func(rows arrow.RecordBatch) error {
			summer.Add(rows)
			return nil
		}
	}))
	chunks := summers[0].Chunks
	for _, summer := range summers[1:] {
		chunks.Merge(summer.Chunks)
	}
	return chunks, err
}

// ChecksumOf reads a summary's rows.
func ChecksumOf(ctx context.Context, reader RowReader, summary sqlgen.Summary) (all batch.Checksum, err error) {
	var summers []*batch.Checksummer
	err = reader.ReadRows(ctx, summary, NewStreams(func() batch.Emit {
		summer := new(batch.Checksummer)
		summers = append(summers, summer)
		return func(rows arrow.RecordBatch) error {
			summer.Add(rows)
			return nil
		}
	}))
	for _, summer := range summers {
		all = all.Plus(summer.Checksum)
	}
	return all, err
}

// SyntaxOnly is the Dialect of a target that runs none of our SQL.
type SyntaxOnly struct{ sqlgen.Syntax }

// Canonical implements sqlgen.Dialect.
func (SyntaxOnly) Canonical(string, schema.Type) string { return "" }

// Join implements sqlgen.Dialect.
func (SyntaxOnly) Join([]string) string { return "" }

// Hash implements sqlgen.Dialect.
func (SyntaxOnly) Hash(string) string { return "" }

// Ordinal implements sqlgen.Dialect.
func (SyntaxOnly) Ordinal(string, schema.Kind) string { return "" }

// ShiftRight implements sqlgen.Dialect.
func (SyntaxOnly) ShiftRight(string, int) string { return "" }

// ExactSum implements sqlgen.Dialect.
func (SyntaxOnly) ExactSum(string) string { return "" }
