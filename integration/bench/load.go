package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dualrun/dualrun/integration/harness"
)

func init() { sections["load"] = benchLoad }

// salesServer has the sales table in its database postgres. Sections leave the table as they found it.
var salesServer = sync.OnceValues(func() (*harness.PostgresServer, error) {
	server, err := harness.StartPostgres()
	if err != nil {
		return nil, err
	}
	return server, server.Psql("postgres", "-v", "rows="+strconv.Itoa(*rows), "-f", benchFile("sales.sql"))
})

// planAfresh starts a new state.
func planAfresh(folder, source string) error {
	if err := os.RemoveAll(filepath.Join(folder, ".dualrun")); err != nil {
		return err
	}
	_, err := measure(dualrun(folder, "inventory-dump", "--source", source, "--tables", "*.sales"), 0, nil)
	return err
}

// loadAfresh measures load-history into a new state, whole and up to the moment at which the
// Parquet is staged: that is when the embedded warehouse first writes its log.
func loadAfresh(folder, source string) (staged, whole sample, err error) {
	state := filepath.Join(folder, ".dualrun")
	if err := planAfresh(folder, source); err != nil {
		return staged, whole, err
	}
	whole, err = measure(dualrun(folder, "load-history", "--source", source), 0, func(pid int, elapsed time.Duration) {
		if _, err := os.Stat(filepath.Join(state, "warehouse.duckdb.wal")); err != nil || staged.seconds > 0 {
			return
		}
		staged.seconds, staged.peakMiB = elapsed.Seconds(), peakSoFar(strconv.Itoa(pid))
	})
	if err == nil && staged.seconds == 0 {
		err = fmt.Errorf("the load ended too soon to see it staged; use more than %d rows", *rows)
	}
	return staged, whole, err
}

func benchLoad(folder string) error {
	server, err := salesServer()
	if err != nil {
		return err
	}
	source, parquet := server.URL("postgres").String(), filepath.Join(folder, "baseline.parquet")
	var whole, connectorX sample
	medians, err := race(
		contender{"load-history up to staged, fingerprinted Parquet", func() (staged sample, err error) {
			staged, whole, err = loadAfresh(folder, source)
			return staged, err
		}},
		contender{"load-history whole, embedded, verified", func() (sample, error) { return whole, nil }},
		contender{"ConnectorX, 2 partitions, then PyArrow", func() (_ sample, err error) {
			connectorX, err = measure(python("extract.py", "connectorx", source, parquet, strconv.Itoa(*rows)), 0, nil)
			return connectorX, err
		}},
		contender{"ConnectorX as above, then an unverified DuckDB load", func() (sample, error) {
			database := filepath.Join(folder, "baseline.duckdb")
			_ = os.Remove(database)
			load, err := measure(dualrun(folder, "sql", "--target", "duckdb://"+database, "CREATE TABLE sales AS FROM 'baseline.parquet'"), 0, nil)
			return connectorX.then(load), err
		}},
		contender{"ADBC, 2 streams, then PyArrow", func() (sample, error) {
			return measure(pythonIn("adbc", "extract.py", "adbc", source, parquet, strconv.Itoa(*rows)), 0, nil)
		}},
		contender{"the limit: two binary COPY streams, discarded", func() (sample, error) { return copyAndDiscard(source) }},
	)
	if err != nil {
		return err
	}
	expect("staged, against ConnectorX", medians[0], medians[2], 1.5)
	expect("whole, against ConnectorX and DuckDB", medians[1], medians[3], 1.5)
	return nil
}

func copyAndDiscard(source string) (sample, error) {
	psql, err := harness.PostgresProgram("psql")
	if err != nil {
		return sample{}, err
	}
	var halves [2]sample
	var group errgroup.Group
	for i, comparison := range []string{"<=", ">"} {
		group.Go(func() (err error) {
			query := fmt.Sprintf("COPY (SELECT * FROM sales WHERE sale_id %s %d) TO STDOUT (FORMAT binary)", comparison, *rows/2)
			halves[i], err = measure(exec.Command(psql, "-X", "-o", os.DevNull, "-d", source, "-c", query), 0, nil)
			return err
		})
	}
	err = group.Wait()
	return sample{seconds: max(halves[0].seconds, halves[1].seconds), peakMiB: halves[0].peakMiB + halves[1].peakMiB}, err
}
