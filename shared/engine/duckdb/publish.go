package duckdb

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dualrun/dualrun/shared/base/fault"
	"github.com/dualrun/dualrun/shared/engine"
	"github.com/dualrun/dualrun/shared/sql/sqlgen"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// Stage implements engine.Publisher. A scratch table lies in its target's schema, so that a load is published by renaming it.
func (t *Target) Stage(ctx context.Context, write engine.Write) (schema.Name, error) {
	scratch := schema.Name{Schema: write.Table.Name.Schema, Table: engine.ScratchPrefix + write.ID}
	if len(write.Files) > 0 && !filepath.IsAbs(write.Files[0]) {
		return scratch, fault.Refuse("the embedded warehouse loads from a folder only; set DUALRUN_STATE to one, or DUALRUN_TARGET to BigQuery")
	}
	size := bytesOf(write.Files)
	if size < smallBytes && write.Create {
		t.restWorkers()
	} else {
		defer t.needWorkers()()
	}
	if write.Transient {
		scratch, err := t.transient(ctx, write.ID)
		if err != nil {
			return schema.Name{}, err
		}
		return scratch, t.transact(ctx, t.creating(scratch, write))
	}
	if err := t.ensureSchema(ctx, scratch); err != nil {
		return schema.Name{}, err
	}
	err := t.load(ctx, scratch, write, size) // without t.mu, so that tables load side by side
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.objects != nil {
		t.objects[folded(scratch)] = object{name: scratch, columns: asStored(write.Table.Columns)}
	}
	return scratch, err
}

// load fills a scratch table in the way that is quickest for the size of its files.
func (t *Target) load(ctx context.Context, scratch schema.Name, write engine.Write, size int64) error {
	switch {
	case size >= largeBytes:
		return t.transact(ctx, t.creatingLarge(scratch, write)...)
	case size >= smallBytes, t.dryRun:
		return t.transact(ctx, t.creating(scratch, write))
	}
	t.small.Store(scratch, write.Table.Columns)
	return t.translate(t.executeSmall(ctx, t.creating(scratch, write)))
}

// Apply implements engine.Publisher.
func (t *Target) Apply(ctx context.Context, write engine.Write, staged schema.Name) error {
	name := write.Table.Name
	table, scratch := t.dialect.Table(name), t.dialect.Table(staged)
	if !write.Create {
		return t.Commit(ctx, write, []string{"DELETE FROM " + table + " WHERE " + sqlgen.Where(t.dialect, "", write.Replace), "INSERT INTO " + table + " BY NAME FROM " + scratch})
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	next, due, err := t.stamped(ctx, write)
	if !due {
		return err
	}
	statements := []string{"ALTER TABLE " + scratch + " RENAME TO " + t.dialect.Identifier(name.Table), t.commenting(next)}
	next.columns = t.objects[folded(staged)].columns
	mirror := func() {
		t.objects[folded(name)] = next
		delete(t.objects, folded(staged))
	}
	if _, exists := t.objects[folded(name)]; exists {
		return t.alter(ctx, slices.Insert(statements, 0, "DROP TABLE "+table), mirror)
	}
	return t.add(ctx, statements, mirror)
}

// Commit implements engine.Merger.
func (t *Target) Commit(ctx context.Context, write engine.Write, statements []string) error {
	defer t.needWorkers()()
	t.mu.Lock()
	defer t.mu.Unlock()
	next, due, err := t.stamped(ctx, write)
	if !due {
		return err
	}
	if write.Stamp.Epoch%writesPerVacuum == 0 {
		t.allowVacuum()
	}
	return t.alter(ctx, append(statements, t.commenting(next)), func() { t.objects[folded(next.name)] = next })
}

// To close a gap of any size, a checkpoint rewrites up to three row groups. So gaps are left to gather over some writes.
const writesPerVacuum = 8

// allowVacuum lasts until the file is closed. Failing only wastes space.
func (t *Target) allowVacuum() { _, _ = t.db.Exec("RESET GLOBAL max_vacuum_tasks") }

// stamped gives a table as a write leaves it. The write is not due if its stamp is there already. It needs t.mu.
func (t *Target) stamped(ctx context.Context, write engine.Write) (next object, due bool, err error) {
	current, exists, err := t.lookUp(ctx, write.Table.Name)
	if err != nil {
		return object{}, false, err
	}
	note := current.note()
	if due, err := write.IsDue(exists, note.Stamp); !due {
		return object{}, false, err
	}
	if write.Create {
		current.columnComments = nil
	}
	note.Stamp = write.Stamp
	note.shape(write.Table.Columns)
	return object{name: write.Table.Name, comment: note.comment(), columnComments: current.columnComments}, true, nil
}

// Discard implements engine.Publisher.
func (t *Target) Discard(ctx context.Context, staged schema.Name) error {
	t.small.Delete(staged)
	t.mu.Lock()
	defer t.mu.Unlock()
	_, exists, err := t.lookUp(ctx, staged)
	if err != nil || !exists && staged.Project != transientCatalog {
		return err
	}
	delete(t.objects, folded(staged))
	return t.transact(ctx, "DROP TABLE IF EXISTS "+t.dialect.Table(staged))
}

// discardLeftovers drops what killed runs had staged.
func (t *Target) discardLeftovers(ctx context.Context) error {
	if _, _, err := t.lookUp(ctx, schema.Name{}); err != nil || t.dryRun {
		return err
	}
	for _, o := range t.objects {
		if strings.HasPrefix(o.name.Table, engine.ScratchPrefix) {
			if err := t.Discard(ctx, o.name); err != nil {
				return err
			}
		}
	}
	return nil
}
