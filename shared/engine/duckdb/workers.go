package duckdb

import "sync"

// After so many small tables in a row, more are likely.
const smallTablesInARow = 16

// workers are DuckDB's own threads. Waking them for each step of a statement on a few rows takes
// a fifth of its time, so they rest while only such tables are loaded. A failure only costs speed.
type workers struct {
	mu          sync.Mutex
	needed      int // by statements in progress
	smallTables int
}

// restWorkers counts a small table.
func (d *database) restWorkers() {
	w := &d.workers
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.needed > 0 {
		return
	}
	if w.smallTables++; w.smallTables == smallTablesInARow {
		_, _ = d.db.Exec("SET GLOBAL threads = 1")
	}
}

// needWorkers keeps them at work until done is called.
func (d *database) needWorkers() (done func()) {
	w := &d.workers
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.smallTables >= smallTablesInARow {
		_, _ = d.db.Exec("RESET GLOBAL threads")
	}
	w.needed, w.smallTables = w.needed+1, 0
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.needed--
	}
}
