package main

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/dualrun/dualrun/integration/harness"
)

func init() { sections["tables"] = benchManyTables }

const tinyTables = 3000

// benchManyTables shows the cost of a table, as opposed to that of a row.
func benchManyTables(folder string) error {
	server, err := harness.StartPostgres()
	if err != nil {
		return err
	}
	var script strings.Builder
	for i := range tinyTables {
		fmt.Fprintf(&script, `CREATE TABLE t%[1]d (id int PRIMARY KEY, name text, amount numeric(9,2), at timestamptz);
			INSERT INTO t%[1]d SELECT i, 'n' || i, i / 3.0, '2026-01-01' FROM generate_series(1, 20) i;`+"\n", i)
	}
	file := filepath.Join(folder, "tables.sql")
	if err := cmp.Or(os.WriteFile(file, []byte(script.String()), 0o600), server.Psql("postgres", "-f", file, "-c", "ANALYZE")); err != nil {
		return err
	}
	released, err := buildFirstRelease(folder)
	if err != nil {
		return err
	}
	stage := func(program, name string) func() (sample, error) {
		return func() (sample, error) {
			command := dualrun(folder, name, "--source", server.URL("postgres").String())
			command.Path = program
			return measure(command, 0, nil)
		}
	}
	afresh := func(program string) func() (sample, error) {
		return func() (sample, error) {
			// Some file systems are slow to make files for a while after many have been removed.
			_ = os.Rename(filepath.Join(folder, ".dualrun"), filepath.Join(folder, rand.Text()))
			if _, err := stage(program, "inventory-dump")(); err != nil {
				return sample{}, err
			}
			return stage(program, "load-history")()
		}
	}
	ours := harness.Program("dualrun")
	medians, err := race(
		contender{"the first release's load-history", afresh(released)},
		contender{fmt.Sprintf("load-history, %d tables of 20 rows", tinyTables), afresh(ours)},
		contender{"incremental-merge", stage(ours, "incremental-merge")},
		contender{"reconcile", stage(ours, "reconcile")},
		contender{"status", stage(ours, "status")},
	)
	if err == nil {
		expect("load, against the first release", medians[1], medians[0], 2)
	}
	return err
}

const firstRelease = "bcfa3bf"

// buildFirstRelease needs the repository's history.
func buildFirstRelease(folder string) (program string, err error) {
	checkout := filepath.Join(folder, "released")
	for _, arguments := range [][]string{
		{"git", "clone", "--quiet", "--no-checkout", harness.Root(), checkout},
		{"git", "-C", checkout, "checkout", "--quiet", firstRelease},
		{"go", "-C", checkout, "build", "./jobs/dualrun"},
	} {
		if _, err := measure(exec.Command(arguments[0], arguments[1:]...), 0, nil); err != nil {
			return "", err
		}
	}
	return filepath.Join(checkout, "dualrun"), nil
}
