package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/dualrun/dualrun/integration/harness"
)

func init() { sections["interfaces"] = benchInterfaces }

// launcher is one way to run a stage, which may write only beneath a folder.
type launcher func(folder, stage string, exit int, env ...string) (sample, error)

func asCommand(folder, stage string, exit int, env ...string) (sample, error) {
	command := dualrun(folder, stage)
	command.Env = append(command.Env, env...)
	return measure(command, exit, nil)
}

func asProgram(_, stage string, exit int, env ...string) (sample, error) {
	command := exec.Command(harness.Program(stage))
	command.Env = append(harness.CleanEnv(), env...)
	return measure(command, exit, nil)
}

// inContainer gives the stage 1 GiB and no swap. Its peak is the stage's as last seen, and not podman's.
func inContainer(folder, stage string, exit int, env ...string) (sample, error) {
	pidFile := filepath.Join(folder, "pid")
	defer os.Remove(pidFile)
	var peakMiB int64
	s, err := measure(harness.LimitedContainer(stage, folder, "1g", env, "--pidfile="+pidFile), exit, func(int, time.Duration) {
		if pid, _ := os.ReadFile(pidFile); len(pid) > 0 {
			peakMiB = cmp.Or(peakSoFar(strings.TrimSpace(string(pid))), peakMiB)
		}
	})
	s.peakMiB = peakMiB
	return s, err
}

// toExport is the settings of a migration to Parquet, which leaves all of the work to the stage's own process.
func toExport(folder, source string) []string {
	return []string{"DUALRUN_SOURCE=" + source, "DUALRUN_STATE=" + filepath.Join(folder, "state"), "DUALRUN_TARGET=file://" + filepath.Join(folder, "export")}
}

// startOver leaves a state that has nothing but a plan of these tables, and no export.
func startOver(folder string, tables ...string) error {
	state := filepath.Join(folder, "state")
	plan := "version: 1\ntables:\n  - " + strings.Join(tables, "\n  - ") + "\n"
	return cmp.Or(os.RemoveAll(state), os.RemoveAll(filepath.Join(folder, "export")), os.Mkdir(state, 0o700),
		os.WriteFile(filepath.Join(state, "plan.yaml"), []byte(plan), 0o600))
}

const salesEntry = "{source: public.sales, target: lake.sales, key: [sale_id], partition: sale_date, partition_by: month}"

// benchInterfaces runs the same load and comparison in each way that users do, at three sizes.
func benchInterfaces(folder string) error {
	server, err := salesServer()
	if err = cmp.Or(err, harness.LoadImages()); err != nil {
		return err
	}
	var programs [][]sample
	for _, count := range []int{20, *rows / 10, *rows} {
		database := "postgres"
		if count != *rows {
			database = fmt.Sprint("sales_", count)
			if err := cmp.Or(server.Exec("postgres", "CREATE DATABASE "+database), server.Psql(database, "-v", fmt.Sprint("rows=", count), "-f", benchFile("sales.sql"))); err != nil {
				return err
			}
		}
		env := toExport(folder, server.URL(database).String())
		var contenders []contender
		for _, way := range []struct {
			name   string
			launch launcher
		}{{"stage binary", asProgram}, {"dualrun", asCommand}, {"container", inContainer}} {
			contenders = append(contenders, contender{"  load-history, " + way.name, func() (sample, error) {
				if err := startOver(folder, salesEntry); err != nil {
					return sample{}, err
				}
				return way.launch(folder, "load-history", 0, env...)
			}}, contender{"  reconcile, " + way.name, func() (sample, error) { return way.launch(folder, "reconcile", 0, env...) }})
		}
		fmt.Printf("%d rows of sales, from PostgreSQL to the Parquet export\n", count)
		medians, err := race(contenders...)
		if err != nil {
			return err
		}
		programs = append(programs, medians[:2])
	}
	for i, stage := range []string{"load-history", "reconcile"} {
		tenth, whole := programs[1][i], programs[2][i]
		expect(stage+", ten times the rows against a tenth", whole, tenth, 1.0/12)
		fmt.Printf("  %-60s %6.2fx\n", "its memory", float64(whole.peakMiB)/float64(tenth.peakMiB))
	}
	return nil
}
