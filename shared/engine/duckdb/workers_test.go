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

func TestOnlySmallTablesGoWithoutTheOptimizer(t *testing.T) {
	target := openIn(t, t.TempDir())
	require.NoError(t, target.executeSmall(t.Context(), "CREATE TABLE small AS SELECT current_setting('enable_optimizer') AS optimized"))
	require.Error(t, target.executeSmall(t.Context(), "FROM missing"))
	require.NoError(t, target.executeSmall(t.Context(), "INSERT INTO small SELECT current_setting('enable_optimizer')"))

	var small, other bool
	require.NoError(t, target.db.QueryRow("SELECT bool_or(optimized), current_setting('enable_optimizer') FROM small").Scan(&small, &other))
	assert.False(t, small)
	assert.True(t, other)
}
