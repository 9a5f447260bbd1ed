package duckdb

import (
	"context"
	"crypto/rand"
	"database/sql"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dualrun/dualrun/shared/engine"
	"github.com/dualrun/dualrun/shared/sql/sqlgen"
	"github.com/dualrun/dualrun/shared/value/batch"
	"github.com/dualrun/dualrun/shared/value/fingerprint"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// Summarize implements engine.Warehouse. The rows are in this process anyway, and hashing them in
// Go takes half the time that DuckDB's SQL does.
func (t *Target) Summarize(ctx context.Context, summary sqlgen.Summary) (fingerprint.Chunks, error) {
	return engine.SummarizeInGo(ctx, t, summary)
}

// ReadRows implements engine.RowReader.
func (t *Target) ReadRows(ctx context.Context, rows sqlgen.Summary, streams engine.Streams) error {
	value := func(c schema.Column) string { return cast(textOf(rows.Value(t.dialect, c.Name), c.Type), c.Type) }
	builders := make([]*batch.Builder, len(streams))
	for i, stream := range streams {
		builders[i] = batch.NewBuilder(rows.Columns, stream)
	}
	values, from := sqlgen.List(rows.Columns, value), rows.From(t.dialect)
	staged, isSmall := t.small.Load(rows.Table)
	if !isSmall {
		return t.translate(t.stream(ctx, "SELECT "+values+" "+from, builders...))
	}
	if slices.EqualFunc(staged.(schema.Columns), rows.Columns, isReadAsStored) {
		values = rows.AllValues() // parsing the casts would take as long as all the rest
	}
	return t.translate(t.executeSmall(ctx, "SELECT "+values+" "+from, builders[0]))
}

func isReadAsStored(stored, read schema.Column) bool {
	return stored.Name == read.Name && stored.Type == read.Type && read.Type.Shape == ""
}

// Query implements engine.Warehouse.
func (t *Target) Query(ctx context.Context, statement string, row engine.RowFunc) error {
	if isOneQuery, err := t.queryText(ctx, statement, row); isOneQuery {
		return t.translate(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.objects, t.tenure = nil, rand.Text()
	t.allowVacuum()
	rows, err := t.db.QueryContext(ctx, statement) //nolint:rowserrcheck // EachRow checks it
	if err == nil {
		err = engine.EachRow(rows, row)
	}
	return t.translate(err)
}

// DescribeQuery implements engine.QueryDescriber.
func (t *Target) DescribeQuery(ctx context.Context, query string) (schema.Columns, error) {
	return t.describeStored(ctx, "FROM "+query)
}

// describeStored is describe with every type as one that the warehouse could store.
func (t *Target) describeStored(ctx context.Context, what string) (schema.Columns, error) {
	columns, err := t.describe(ctx, what)
	for i, column := range columns {
		if column.Type.Unconstrained() { // a 128-bit integer
			columns[i].Type = schema.DecimalOf(batch.MaxNarrowDigits, 0)
		}
	}
	return columns, err
}

// queryText gives DuckDB's own text for every value, which unlike the driver's Go values is exact.
// It runs nothing but a single query that DuckDB accepts, and reports whether it was given one.
func (d *database) queryText(ctx context.Context, query string, row engine.RowFunc) (accepted bool, err error) {
	// query() makes a table of it, whatever comments or semicolon it ends with.
	err = d.streamAny(ctx, "SELECT COLUMNS(*)::VARCHAR FROM query("+sqlgen.Literal(query)+")", func(names []string) []*batch.Builder {
		accepted = true
		columns, values := make(schema.Columns, len(names)), make([]sql.NullString, len(names))
		for i, name := range names {
			columns[i] = schema.Column{Name: name, Type: schema.Of(schema.String)}
		}
		return []*batch.Builder{batch.NewBuilder(columns, func(rows arrow.RecordBatch) error {
			for at := range int(rows.NumRows()) {
				for i, column := range rows.Columns() {
					values[i] = sql.NullString{String: strings.Clone(column.(*array.String).Value(at)), Valid: column.IsValid(at)}
				}
				if err := row(names, values); err != nil {
					return err
				}
			}
			return nil
		})}
	})
	return accepted, err
}
