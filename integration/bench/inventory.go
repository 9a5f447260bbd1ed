package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/dualrun/dualrun/integration/harness"
)

func init() { sections["inventory"] = benchInventory }

// benchInventory sets a whole assessment against merely printing the same catalog.
func benchInventory(folder string) error {
	const tables, batch = 3000, 100
	server, err := harness.StartPostgres("shared_preload_libraries=pg_stat_statements", "pg_stat_statements.max=50000")
	if err != nil {
		return err
	}
	var statements strings.Builder
	statements.WriteString("CREATE EXTENSION pg_stat_statements;")
	for i := range tables {
		fmt.Fprintf(&statements, `CREATE TABLE t%d (id int PRIMARY KEY, parent int REFERENCES t%d, email varchar(80), amount numeric(12,2), updated_at timestamp,
			a int, b int, c int, d int, e date, f date, g bool); SELECT count(*) FROM t%[1]d;`, i, i/4)
		if i%3 == 0 {
			fmt.Fprintf(&statements, "CREATE VIEW v%d AS SELECT x.id, sum(y.amount) FROM t%[1]d x JOIN t%d y ON y.id = x.parent GROUP BY 1;", i, i/4)
		}
		if (i+1)%batch == 0 {
			if err := server.Exec("postgres", statements.String()); err != nil {
				return err
			}
			statements.Reset()
		}
	}
	source := server.URL("postgres").String()
	dump, err := harness.PostgresProgram("pg_dump")
	if err != nil {
		return err
	}
	medians, err := closeRace(
		contender{"inventory-dump of 3,000 tables and 1,000 views", func() (sample, error) {
			if err := os.RemoveAll(filepath.Join(folder, ".dualrun")); err != nil {
				return sample{}, err
			}
			return measure(dualrun(folder, "inventory-dump", "--source", source), 0, nil)
		}},
		contender{"pg_dump --schema-only", func() (sample, error) {
			return measure(exec.Command(dump, "--schema-only", "--file", filepath.Join(folder, "schema.sql"), source), 0, nil)
		}},
	)
	if err != nil {
		return err
	}
	expect("against printing the catalog", medians[0], medians[1], 0.5)
	return nil
}
