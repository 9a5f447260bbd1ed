package duckdb

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/dualrun/dualrun/shared/engine"
	"github.com/dualrun/dualrun/shared/sql/sqlgen"
	"github.com/dualrun/dualrun/shared/value/decimal"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// Sizes of a write's files.
const (
	// Below this, planning a statement takes longer than running it.
	smallBytes = 64 << 10
	// From this on, compressing takes longer than another statement.
	largeBytes = 4 << 20
)

// bytesOf leaves a file that is missing for the load to report.
func bytesOf(files []string) (size int64) {
	for _, name := range files {
		if file, err := os.Stat(name); err == nil {
			size += file.Size()
		}
	}
	return size
}

// creating makes a table of the rows of a write's files.
func (t *Target) creating(name schema.Name, write engine.Write) string {
	content := sqlgen.Definitions(t.dialect, write.Table.Columns, typeName)
	if len(write.Files) > 0 {
		content = "(" + sqlgen.List(write.Table.Columns.Names(), t.dialect.Identifier) + ") AS " + t.selecting(write)
	}
	return "CREATE OR REPLACE TABLE " + t.dialect.Table(name) + " " + content
}

// creatingLarge is creating with each column's compression named.
func (t *Target) creatingLarge(name schema.Name, write engine.Write) []string {
	table := t.dialect.Table(name)
	return []string{
		"CREATE OR REPLACE TABLE " + table + " " + sqlgen.Definitions(t.dialect, write.Table.Columns, quickType),
		"INSERT INTO " + table + " " + t.selecting(write),
	}
}

var globCharacter = regexp.MustCompile(`[*?\[]`)

// selecting takes the files' columns by position.
func (t *Target) selecting(write engine.Write) string {
	values := make([]string, len(write.Table.Columns))
	for i, column := range write.Table.Columns {
		values[i] = valueOf(fmt.Sprint("#", i+1), column.Type)
	}
	files := sqlgen.List(write.Files, func(path string) string { return sqlgen.Literal(globCharacter.ReplaceAllString(path, "[$0]")) })
	return fmt.Sprintf("SELECT %s FROM read_parquet([%s], hive_partitioning = false)", strings.Join(values, ", "), files)
}

// quickType is typeName with a compression that is quick to write. Left to itself, DuckDB tries
// every method on every stretch of rows, which takes longer than all else that it does to store them.
func quickType(t schema.Type) string {
	switch {
	case t.Shape != "", t.Kind == schema.Float64:
		return typeName(t)
	case t.Kind == schema.String, t.Kind == schema.Bytes, t.Kind == schema.Bool, t.Precision > decimal.ShortDigits:
		return typeName(t) + " USING COMPRESSION uncompressed"
	}
	return typeName(t) + " USING COMPRESSION bitpacking"
}
