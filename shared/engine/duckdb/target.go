package duckdb

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dualrun/dualrun/shared/base/fault"
	"github.com/dualrun/dualrun/shared/base/meter"
	"github.com/dualrun/dualrun/shared/engine"
	"github.com/dualrun/dualrun/shared/sql/sqlgen"
	"github.com/dualrun/dualrun/shared/value/batch"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// Target implements engine.Target.
type Target struct {
	*database
	dryRun bool

	// mu keeps changes to the catalog apart, which DuckDB would abort as conflicts.
	mu sync.Mutex
	// objects mirrors the catalog, because listing it for each of thousands of tables is quadratic.
	// No other process can write while we have the file open. It is nil when it has to be read again.
	objects map[schema.Name]object
	// schemas are some that exist, and are as old as objects.
	schemas map[string]bool
	// small has the columns of the scratch tables whose rows can be read all at once.
	small sync.Map
	// tenure changes whenever the file may have been written to other than through a stamp.
	tenure string
}

type object struct {
	name    schema.Name
	comment string
	view    string // the definition; empty for a table

	columnComments engine.Descriptions
	// columns are known without asking for a table that this process has made and not altered since.
	columns schema.Columns
}

func folded(name schema.Name) schema.Name {
	return schema.Name{Schema: strings.ToLower(name.Schema), Table: strings.ToLower(name.Table)}
}

// OpenTarget is the engine.TargetOpener of duckdb:// URLs. It creates the file if need be.
func OpenTarget(ctx context.Context, config engine.TargetConfig) (engine.Target, error) {
	path, err := pathOf(config.URL)
	if err != nil {
		return nil, err
	}
	file, mode := path, "read_write"
	if config.DryRun {
		if _, err := os.Stat(path); err == nil {
			mode = "read_only"
		} else {
			file = inMemory
		}
	} else if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fault.Refuse("%w; name a target in a folder that this user may write to", err)
	}
	d, err := openDatabase(ctx, file, mode)
	if err != nil {
		return nil, err
	}
	d.path = path
	t := &Target{database: d, dryRun: config.DryRun}
	t.resume()
	if err := t.discardLeftovers(ctx); err != nil {
		_ = t.Close()
		return nil, err
	}
	return t, nil
}

// Dialect implements engine.Warehouse.
func (t *Target) Dialect() sqlgen.Dialect { return t.dialect }

// MaxDecimalDigits implements engine.Publisher.
func (t *Target) MaxDecimalDigits() int { return batch.MaxNarrowDigits }

// Close implements engine.Target.
func (t *Target) Close() error {
	if !t.dryRun {
		t.leaveNote()
	}
	return t.translate(t.close())
}

const mirrorQuery = `SELECT schema_name, table_name, coalesce(comment, ''), '' FROM duckdb_tables() WHERE database_name = current_database()
UNION ALL SELECT schema_name, view_name, coalesce(comment, ''), sql FROM duckdb_views() WHERE database_name = current_database() AND NOT internal`

// lookUp needs t.mu.
func (t *Target) lookUp(ctx context.Context, name schema.Name) (found object, exists bool, err error) {
	if t.objects == nil {
		objects := map[schema.Name]object{}
		var o object
		err := t.each(ctx, mirrorQuery, []any{&o.name.Schema, &o.name.Table, &o.comment, &o.view}, func() {
			o.view = viewHeading.ReplaceAllString(o.view, "")
			objects[folded(o.name)] = o
		})
		if err == nil {
			err = t.readColumnComments(ctx, objects)
		}
		if err != nil {
			return object{}, false, err
		}
		t.objects, t.schemas = objects, map[string]bool{}
	}
	found, exists = t.objects[folded(name)]
	return found, exists, nil
}

// Describe implements engine.Warehouse.
func (t *Target) Describe(ctx context.Context, name schema.Name) (engine.Relation, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	found, exists, err := t.lookUp(ctx, name)
	if err != nil || !exists {
		return engine.Relation{}, cmp.Or(err, engine.ErrNoTable)
	}
	columns := slices.Clone(found.columns)
	if columns == nil {
		columns, err = t.describeStored(ctx, t.dialect.Table(name))
	}
	note := found.note()
	note.restoreShapes(columns)
	return engine.Relation{Name: name, Columns: columns, IsView: found.view != "", Stamp: note.Stamp, Revision: t.revision(found), Descriptions: found.descriptions()}, err
}

// transact runs statements all or nothing.
func (t *Target) transact(ctx context.Context, statements ...string) error {
	if t.dryRun {
		meter.From(ctx).Statement(strings.Join(statements, ";\n"))
		return nil
	}
	if len(statements) > 1 { // one is a transaction by itself
		statements = slices.Concat([]string{"BEGIN"}, statements, []string{"COMMIT"})
	}
	return t.translate(t.whileFlushing(func() error { return t.execute(ctx, strings.Join(statements, "\n;")) }))
}

// alter runs statements that change the catalog, and then has mirror make that change in t.objects. It needs t.mu, and a lookUp before it.
func (t *Target) alter(ctx context.Context, statements []string, mirror func()) error {
	return t.follow(t.transact(ctx, statements...), mirror)
}

// add is alter for statements that take a name which is free. DuckDB lets only one writer have it,
// so other tables need not wait for t.mu while this one waits for the disk.
func (t *Target) add(ctx context.Context, statements []string, mirror func()) error {
	t.mu.Unlock()
	err := t.transact(ctx, statements...)
	t.mu.Lock()
	return t.follow(err, mirror)
}

// follow takes the outcome of a change to the catalog. Where t.objects cannot follow it, they are read again.
func (t *Target) follow(err error, mirror func()) error {
	if err != nil || t.dryRun || t.objects == nil {
		t.objects = nil
		return err
	}
	mirror()
	return nil
}

func (t *Target) createSchema(name schema.Name) string {
	return "CREATE SCHEMA IF NOT EXISTS " + t.dialect.schema(name)
}

func (t *Target) ensureSchema(ctx context.Context, of schema.Name) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, _, err := t.lookUp(ctx, of); err != nil || t.schemas[of.Schema] {
		return err
	}
	return t.alter(ctx, []string{t.createSchema(of)}, func() { t.schemas[of.Schema] = true })
}

// CopyEvidence implements engine.Target.
func (t *Target) CopyEvidence(ctx context.Context, rows []engine.Evidence) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	table := engine.EvidenceTable
	name := t.dialect.Table(table.Name)
	values := sqlgen.List(rows, func(row engine.Evidence) string {
		return "(" + sqlgen.List(row.Values(), func(value any) string {
			if instant, ok := value.(time.Time); ok {
				value = instant.Format(time.RFC3339Nano)
			}
			return sqlgen.Literal(fmt.Sprint(value))
		}) + ")"
	})
	t.objects = nil
	return t.transact(ctx, t.createSchema(table.Name),
		"CREATE TABLE IF NOT EXISTS "+name+" "+sqlgen.Definitions(t.dialect, table.Columns, typeNames.Of), "INSERT INTO "+name+" VALUES "+values)
}
