package duckdb

import (
	"context"
	"math"

	"github.com/dualrun/dualrun/shared/engine"
	"github.com/dualrun/dualrun/shared/sql/sqlgen"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// transientCatalog is in memory, and spills to disk only if it must. Its tables are neither compressed nor logged.
const transientCatalog = "_dualrun_transient"

func (t *Target) transient(ctx context.Context, id string) (schema.Name, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return schema.Name{Project: transientCatalog, Schema: "main", Table: engine.ScratchPrefix + id}, t.transact(ctx, "ATTACH IF NOT EXISTS ':memory:' AS "+transientCatalog)
}

// Derive implements engine.Merger.
func (t *Target) Derive(ctx context.Context, write engine.Write, query string) (schema.Name, error) {
	defer t.needWorkers()()
	scratch, err := t.transient(ctx, write.ID+"_derived")
	if err != nil {
		return schema.Name{}, err
	}
	return scratch, t.transact(ctx, "CREATE OR REPLACE TABLE "+t.dialect.Table(scratch)+" AS "+query)
}

// Extend implements engine.Merger.
func (t *Target) Extend(ctx context.Context, table engine.Definition) error {
	defer t.needWorkers()()
	t.mu.Lock()
	defer t.mu.Unlock()
	name := t.dialect.Table(table.Name)
	found, exists, err := t.lookUp(ctx, table.Name)
	if err != nil {
		return err
	} else if !exists {
		if err = t.transact(ctx, "CREATE TABLE "+name+" "+sqlgen.Definitions(t.dialect, table.Columns, quickType)); err == nil && !t.dryRun {
			t.objects[folded(table.Name)] = object{name: table.Name}
		}
		return err
	}
	has, err := t.describeStored(ctx, name)
	note := found.note()
	note.restoreShapes(has)
	absent, narrow := engine.Lacking(has, table.Columns)
	var statements []string
	for _, c := range absent {
		statements = append(statements, "ALTER TABLE "+name+" ADD COLUMN "+t.dialect.Identifier(c.Name)+" "+typeName(c.Type))
		if _, isArray := c.Type.Element(); isArray { // as in BigQuery
			statements = append(statements, "ALTER TABLE "+name+" ALTER COLUMN "+t.dialect.Identifier(c.Name)+" SET DATA TYPE "+typeName(c.Type)+" USING []")
		}
	}
	for _, c := range narrow {
		statements = append(statements, "ALTER TABLE "+name+" ALTER COLUMN "+t.dialect.Identifier(c.Name)+" SET DATA TYPE "+typeNames.Of(c.Type))
	}
	if err != nil || statements == nil {
		return err
	}
	note.shape(absent)
	found.comment, found.columns = note.comment(), nil
	return t.alter(ctx, append(statements, t.commenting(found)), func() { t.objects[folded(table.Name)] = found })
}

// Rearrange implements engine.Rearranger. DuckDB has neither partitions nor clusters, so only the stamp changes.
func (t *Target) Rearrange(ctx context.Context, write engine.Write) error {
	write.Create = false
	return t.Commit(ctx, write, nil)
}

// Limits implements engine.Merger. When its planner hands it the rows in another order than they are
// stored in, DuckDB takes minutes over an update that a delete and an insert do in a second.
func (t *Target) Limits() engine.MergeLimits {
	return engine.MergeLimits{Days: math.MaxInt64, NoUpdates: true, OneQueryAtATime: true}
}

var _ sqlgen.RowPicker = dialect{}

// RowNumber implements sqlgen.RowPicker.
func (dialect) RowNumber() string { return "rowid" }

// AtGreatest implements sqlgen.RowPicker.
func (dialect) AtGreatest(value, by string) string { return "arg_max(" + value + ", row(" + by + "))" }
