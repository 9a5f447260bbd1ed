package engine

import (
	"context"

	"github.com/dualrun/dualrun/shared/value/schema"
)

// Merger is a Publisher that also changes a table row by row, and in place.
type Merger interface {
	// Derive stores a query's rows in a scratch table beside a write's table, for Discard to drop.
	Derive(ctx context.Context, write Write, query string) (schema.Name, error)
	// Extend makes a table hold the definition's columns: it creates the table, adds those that it
	// lacks, and widens those that are too narrow. Running it twice does no harm.
	Extend(ctx context.Context, table Definition) error
	// Commit runs DML and sets the write's stamp, all or nothing, and fails as Apply does.
	Commit(ctx context.Context, write Write, statements []string) error
	Limits() MergeLimits
}

// MergeLimits is what a warehouse's DML has to keep to.
type MergeLimits struct {
	// Days is how many daily partitions one statement may change.
	Days int64
	// NoUpdates has rows deleted and inserted instead.
	NoUpdates bool
	// OneQueryAtATime is set where each query takes every processor, so that several only wait for each other.
	OneQueryAtATime bool
}

// Lacking sorts out the wanted columns that a table does not have, and those that it has too narrow.
func Lacking(has, wanted schema.Columns) (absent, narrow schema.Columns) {
	for _, column := range wanted {
		if found, ok := has.Find(column.Name); !ok {
			absent = append(absent, column)
		} else if !found.Type.Holds(column.Type) {
			narrow = append(narrow, column)
		}
	}
	return absent, narrow
}
