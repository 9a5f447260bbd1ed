// Package compact turns many small files into few large Parquet files.
package compact

import (
	"context"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/dualrun/dualrun/shared/base/fault"
	"github.com/dualrun/dualrun/shared/base/meter"
	"github.com/dualrun/dualrun/shared/base/settings"
	"github.com/dualrun/dualrun/shared/files/dataset"
	"github.com/dualrun/dualrun/shared/files/textfile"
	"github.com/dualrun/dualrun/shared/job"
	"github.com/dualrun/dualrun/shared/plan"
	"github.com/dualrun/dualrun/shared/storage"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// Stage is compact-small-files.
var Stage = job.Stage{
	Name:     "compact-small-files",
	Summary:  "turn many small files into few large Parquet files, with a manifest that accounts for every row",
	Settings: []any{&settings.Folders{}, &settings.Compaction{}, &settings.FileFormat{}, &settings.StateSettings{}, &settings.TableNames{}, &settings.Workers{}},
	Run:      run,
}

const (
	// One table keeps every reader busy; a second only fills its waits, and each more costs its buffers.
	mostTables = 2
	// BigQuery loads no larger file.
	mostFileMB = 1 << 20
	// From here on the listing is most of the heap, which the collector would otherwise let double.
	manyObjects, thriftyGC = 200_000, 40
)

// compactor is what all tables of a run share.
type compactor struct {
	settings.Settings
	options textfile.Options
	entries map[schema.Name]plan.Table
	buckets storage.Openers
	input   storage.Bucket
	output  storage.Store
}

func run(ctx context.Context, env *job.Env) (result job.Result, err error) {
	c, err := open(ctx, env)
	if err != nil {
		return result, err
	}
	stop := meter.From(ctx).Phase("list")
	folders, skipped, err := c.listTables(ctx)
	if stop(); err != nil {
		return result, err
	}
	byName := map[schema.Name]dataset.Folder{}
	var tables []plan.Table
	var objects int
	for _, folder := range folders {
		byName[folder.Table] = folder
		tables = append(tables, plan.Table{Source: folder.Table})
		objects += len(folder.Objects)
	}
	if objects > manyObjects {
		defer debug.SetGCPercent(debug.SetGCPercent(thriftyGC))
	}
	if tables, err = plan.Filter(tables, func(t plan.Table) schema.Name { return t.Source }, c.Tables); err != nil {
		return result, err
	}
	env.Settings.Parallel = min(env.Settings.Parallel, mostTables)
	results := env.EachTable(ctx, "compacting", tables, func(ctx context.Context, table plan.Table) (job.TableResult, error) {
		return c.table(ctx, byName[table.Source])
	})
	for _, table := range results {
		if counts, ok := table.Details.(tableDetails); ok {
			skipped += counts.Skipped
		}
	}
	result = job.Summarize(results, job.Done, job.Unchanged)
	if result.Details = map[string]int{"skipped": skipped}; len(tables) == 0 {
		result.Message = fmt.Sprintf("%s holds only markers and empty files", c.input.URI(""))
	}
	return result, nil
}

func open(ctx context.Context, env *job.Env) (c *compactor, err error) {
	c = &compactor{Settings: env.Settings, buckets: env.Engines.Storage}
	switch {
	case c.FileMB < 1 || c.FileMB > mostFileMB:
		return nil, fault.Refuse("DUALRUN_FILE_MB is %d, but must be from 1 to %d", c.FileMB, mostFileMB)
	case c.Removed != "" && c.Removed != keep && c.Removed != drop:
		return nil, fault.Refuse("DUALRUN_REMOVED is %q, but must be %s or %s", c.Removed, keep, drop)
	case c.Input != "" && (c.Output == "" || strings.HasPrefix(c.Output, "s3://")):
		return nil, fault.Refuse("DUALRUN_OUTPUT must name a folder or gs://bucket/prefix, where BigQuery can load from")
	}
	if c.input, err = env.Engines.Storage.Open(ctx, c.Input, "DUALRUN_INPUT"); err != nil {
		return nil, err
	}
	// Opened like the input, so that a symbolic link cannot hide an overlap.
	output, err := env.Engines.Storage.Open(ctx, c.Output, "DUALRUN_OUTPUT")
	if err != nil {
		return nil, err
	}
	if in, out := c.input.URI("")+"/", output.URI("")+"/"; strings.HasPrefix(in, out) || strings.HasPrefix(out, in) {
		return nil, fault.Refuse("DUALRUN_INPUT and DUALRUN_OUTPUT overlap, so outputs would be read as inputs; name an output outside the input")
	}
	if _, err = env.State(ctx); err != nil { // the result goes there, so find out before the work
		return nil, err
	}
	if c.options, err = dataset.Options(ctx, c.FileFormat, env.Engines.Storage); err != nil {
		return nil, err
	}
	if c.entries, err = readEntries(ctx, env); err != nil {
		return nil, err
	}
	c.output, err = env.OpenStore(ctx, c.Output, "DUALRUN_OUTPUT")
	return c, err
}
