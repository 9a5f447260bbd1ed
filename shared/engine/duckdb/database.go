// Package duckdb is the embedded warehouse, in which a migration is rehearsed, and DuckDB files as a source.
// It needs cgo, so only the dualrun command links it.
package duckdb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	native "github.com/duckdb/duckdb-go-bindings"
	driver "github.com/duckdb/duckdb-go/v2"
	"github.com/rs/zerolog"

	"github.com/dualrun/dualrun/shared/base/fault"
	"github.com/dualrun/dualrun/shared/engine"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// Only one process can have a file open for writing. The others wait about as long as for a lease.
const (
	lockPatience = 5 * time.Minute
	lockPoll     = 200 * time.Millisecond
)

// inMemory stands in for a file that a dry run must not create.
const inMemory = ":memory:"

// database is what the source and the target have in common.
type database struct {
	db      *sql.DB
	handle  native.Database // the same database, for stream
	path    string
	dialect dialect
	workers workers
	kept    chan native.Connection
}

// pathOf reads duckdb:///absolute/path, or duckdb://relative/path.
func pathOf(location *url.URL) (string, error) {
	path := location.Opaque + location.Host + location.Path
	if path == "" || location.RawQuery != "" {
		return "", fault.Refuse("a DuckDB URL is duckdb:///path/to/file, with no parameters")
	}
	path, err := filepath.Abs(path)
	if resolved, linkErr := filepath.EvalSymlinks(path); linkErr == nil {
		path = resolved
	}
	return path, err
}

// Each table takes a block of the file and of memory, so they are a quarter of the usual size. Smaller ones compress badly.
const blockBytes = "65536"

func options(accessMode string) url.Values {
	return url.Values{
		"duckdb_api": {"go"}, "access_mode": {accessMode}, "default_block_size": {blockBytes},
		"autoinstall_known_extensions": {"false"}, "autoload_known_extensions": {"false"},
	}
}

// spellForDriver works around the driver, which parses a path as a URL but does not unescape it.
func spellForDriver(path string) (string, error) {
	const special = "?#%"
	if !strings.ContainsAny(path, special) {
		return path, nil
	}
	if here, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(here, path); err == nil && !strings.ContainsAny(relative, special) {
			return "./" + relative, nil
		}
	}
	return "", fault.Refuse("DuckDB cannot open %s, because of a ?, # or %% in the path; rename it", path)
}

func openDatabase(ctx context.Context, path, accessMode string) (*database, error) {
	d := &database{path: path, kept: make(chan native.Connection, keptConnections)}
	dsn, err := spellForDriver(path)
	if err != nil {
		return nil, err
	}
	dsn += "?" + options(accessMode).Encode()
	deadline := time.Now().Add(lockPatience)
	for attempt := 0; d.db == nil; attempt++ {
		connector, err := driver.NewConnector(dsn, nil)
		switch {
		case err == nil:
			d.db = sql.OpenDB(connector)
			continue
		case strings.Contains(err.Error(), "different configuration"):
			return nil, fault.Refuse("%s is both the source and the target; name another file for one of them", path)
		case strings.Contains(err.Error(), "not a valid DuckDB database"):
			return nil, fault.Refuse("%s is not a DuckDB database; check the path", path)
		case !strings.Contains(err.Error(), "Could not set lock"):
			return nil, d.translate(err)
		case time.Now().After(deadline):
			return nil, fmt.Errorf("another process has had %s open for %s; close it and run again", path, lockPatience)
		case attempt == 0:
			zerolog.Ctx(ctx).Warn().Str("file", path).Msg("waiting for another process to close the database")
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(lockPoll):
		}
	}
	if err := cmp.Or(d.prepare(ctx), d.share(accessMode)); err != nil {
		_ = d.close()
		return nil, d.translate(err)
	}
	return d, nil
}

// Keeping the order of insertion would have a load written to the file twice. DuckDB's own memory limit,
// four fifths of the machine's or the container's, leaves a small one no room for us and for what DuckDB does not count.
// A staged file is local and read once, so caching it or reading ahead only costs memory.
// Rows that are written early leave their memory to the next. Vacuuming waits for allowVacuum.
const globalSettings = `SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'; SET GLOBAL preserve_insertion_order = false;
SET GLOBAL enable_external_file_cache = false; SET GLOBAL disable_parquet_prefetching = true; SET GLOBAL async_threads = 0;
SET GLOBAL write_buffer_row_group_count = 1; SET GLOBAL max_vacuum_tasks = 0;
RESET GLOBAL memory_limit; SET VARIABLE own = parse_formatted_bytes(current_setting('memory_limit'));
SET GLOBAL memory_limit = (getvariable('own') - least(getvariable('own') // 2, 1 << 30)) || 'B'`

func (d *database) prepare(ctx context.Context) error {
	if _, err := d.db.ExecContext(ctx, globalSettings); err != nil {
		return err
	}
	return d.db.QueryRowContext(ctx, "SELECT current_database()").Scan(&d.dialect.catalog)
}

// Identity implements engine.Source and engine.Warehouse.
func (d *database) Identity() string { return "duckdb://" + d.path }

func (d *database) close() error {
	d.closeKept()
	native.Close(&d.handle)
	return d.db.Close()
}

// each scans every row of a query into the same variables, and then calls back.
func (d *database) each(ctx context.Context, query string, into []any, row func()) error {
	rows, err := d.db.QueryContext(ctx, query)
	if err != nil {
		return d.translate(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		row()
	}
	return d.translate(rows.Err())
}

// describe gives the columns of a table, a view or a query, without listing the whole catalog.
func (d *database) describe(ctx context.Context, what string) (columns schema.Columns, err error) {
	var column, typeName string
	err = d.each(ctx, "SELECT column_name, column_type FROM (DESCRIBE "+what+")", []any{&column, &typeName}, func() {
		columns = append(columns, columnOf(column, typeName))
	})
	return columns, err
}

// translate withholds the messages in which DuckDB quotes a row's value.
func (d *database) translate(err error) error {
	if err == nil {
		return nil
	}
	for _, symptom := range []string{"No space left on device", "Disk quota exceeded", "File too large"} {
		if strings.Contains(err.Error(), symptom) {
			return fmt.Errorf("the disk that holds %s is full; free some space and run again, nothing is lost", d.path)
		}
	}
	failure, ok := errors.AsType[*driver.Error](err)
	if !ok {
		return err
	}
	kind, _, _ := strings.Cut(failure.Msg, ":")
	firstLine, _, _ := strings.Cut(failure.Msg, "\n")
	switch kind {
	case "Conversion Error", "Constraint Error", "Out of Range Error", "Invalid Input Error":
		return engine.Withheld{Safe: fmt.Errorf("DuckDB (%s): %s; its message is withheld because it may quote a row", d.path, kind), Verbatim: firstLine}
	case "Out of Memory Error":
		return fmt.Errorf("the embedded warehouse %s needs more memory than there is; lower DUALRUN_PARALLEL or give it more, and run again, nothing is lost", d.path)
	case "Parser Error", "Binder Error", "Catalog Error":
		return fault.Refuse("DuckDB does not accept the SQL: %s", firstLine)
	}
	return fmt.Errorf("DuckDB (%s): %s", d.path, firstLine)
}
