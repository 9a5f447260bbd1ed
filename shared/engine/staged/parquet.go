package staged

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/dualrun/dualrun/shared/batch"
	"github.com/dualrun/dualrun/shared/schema"
)

// readParquet is the reverse of parquetfile.WriteBatches, by another library. It takes no file with other columns.
func readParquet(ctx context.Context, content *io.SectionReader, columns schema.Columns, emit batch.Emit) (err error) {
	defer func() {
		if recover() != nil { // the library trusts a file's headers
			err = errors.New("the file is damaged")
		}
	}()
	const batchRows = 4096
	opened, err := file.NewParquetReader(content)
	if err != nil {
		return err
	}
	reader, err := pqarrow.NewFileReader(opened, pqarrow.ArrowReadProperties{BatchSize: batchRows}, memory.DefaultAllocator)
	if err != nil {
		return err
	}
	for group := range opened.NumRowGroups() { // one at a time, so that no batch outgrows a row group
		batches, err := reader.GetRecordReader(ctx, nil, []int{group})
		if err != nil {
			return err
		}
		if !slices.EqualFunc(batches.Schema().Fields(), batch.Schema(columns).Fields(), func(a, b arrow.Field) bool {
			return a.Name == b.Name && arrow.TypeEqual(a.Type, b.Type)
		}) {
			return errors.New("the file has other columns than its table")
		}
		for batches.Next() {
			if err := emit(batches.RecordBatch()); err != nil {
				return err
			}
		}
		if err := batches.Err(); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	return nil
}
