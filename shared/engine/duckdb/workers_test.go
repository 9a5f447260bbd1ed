package duckdb

import (
	"database/sql"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWorkersRestOnlyWhileNothingButSmallTablesComes(t *testing.T) {
	target := openIn(t, t.TempDir())
	threads := func() (count int) {
		require.NoError(t, target.db.QueryRow("SELECT current_setting('threads')").Scan(&count))
		return count
	}
	loadSmallTables := func() {
		for range smallTablesInARow {
			target.restWorkers()
		}
	}
	all := threads()

	done := target.needWorkers()
	loadSmallTables()
	assert.Equal(t, all, threads())
	done()
	loadSmallTables()
	assert.Equal(t, 1, threads())
	require.NoError(t, target.Query(t.Context(), "SELECT 1", func([]string, []sql.NullString) error { return nil }))
	assert.Equal(t, all, threads())
}
