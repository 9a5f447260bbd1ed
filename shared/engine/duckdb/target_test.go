package duckdb

import (
	"fmt"
	"net/url"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualrun/dualrun/shared/engine"
	"github.com/dualrun/dualrun/shared/value/schema"
)

func openIn(t *testing.T, folder string) *Target {
	target, err := OpenTarget(t.Context(), engine.TargetConfig{URL: &url.URL{Scheme: "duckdb", Path: filepath.Join(folder, "w.duckdb")}})
	require.NoError(t, err)
	return target.(*Target)
}

func TestANewTableIsDescribedAsTheNextProcessFindsIt(t *testing.T) {
	write := engine.Write{ID: "1", Create: true, Stamp: engine.Stamp{State: "s", Epoch: 1}}
	write.Table.Name = schema.Name{Schema: "raw", Table: "t"}
	for _, name := range []string{"BOOL", "INT64", "FLOAT64", "STRING", "BYTES", "NUMERIC(9,2)", "DATE", "TIME", "DATETIME", "TIMESTAMP", "JSON", "INTERVAL", "GEOGRAPHY", "ARRAY<TIMESTAMP>"} {
		parsed, err := schema.ParseType(name)
		require.NoError(t, err)
		write.Table.Columns = append(write.Table.Columns, schema.Column{Name: name, Type: parsed})
	}
	folder := t.TempDir()
	first := openIn(t, folder)
	staged, err := first.Stage(t.Context(), write)
	require.NoError(t, err)
	require.NoError(t, first.Apply(t.Context(), write, staged))
	remembered, err := first.Describe(t.Context(), write.Table.Name)
	require.NoError(t, err)
	require.NoError(t, first.Close())

	next := openIn(t, folder)
	defer next.Close()
	found, err := next.Describe(t.Context(), write.Table.Name)
	require.NoError(t, err)
	assert.Equal(t, found.Columns, remembered.Columns)
}

func TestAFailedStatementUndoesThoseBeforeIt(t *testing.T) {
	target := openIn(t, t.TempDir())
	defer target.Close()
	require.NoError(t, target.transact(t.Context(), "CREATE TABLE t (n int) -- a comment", "INSERT INTO t VALUES (1)"))
	require.Error(t, target.transact(t.Context(), "DELETE FROM t", "INSERT INTO t VALUES ('x')", "INSERT INTO t VALUES (2), (3)"))
	count, err := engine.Count(t.Context(), target.dialect, target.Query, "FROM t")
	require.NoError(t, err)
	assert.EqualValues(t, 1, count)
}

func TestDeletedRowsAreVacuumedWithinAFewWrites(t *testing.T) {
	const rows = 300_000
	write := engine.Write{Stamp: engine.Stamp{State: "s"}}
	write.Table.Name = schema.Name{Schema: "main", Table: "t"}
	folder := t.TempDir()
	first := openIn(t, folder)
	require.NoError(t, first.transact(t.Context(), fmt.Sprintf("CREATE TABLE t AS FROM range(%d)", rows)))
	require.NoError(t, first.Close())

	var stored []int64
	for write.Stamp.Epoch < writesPerVacuum {
		write.After = write.Stamp.Epoch
		write.Stamp.Epoch++
		target := openIn(t, folder)
		require.NoError(t, target.Commit(t.Context(), write, []string{"DELETE FROM t WHERE range % 10 > 0"}))
		target.leaveNote()
		require.NoError(t, engine.EachInteger(t.Context(), target.Query, "SELECT estimated_size FROM duckdb_tables()", func(count *int64) { stored = append(stored, *count) }))
		require.NoError(t, target.Close())
	}
	assert.EqualValues(t, rows, stored[0])
	assert.EqualValues(t, rows/10, stored[writesPerVacuum-1])
}
