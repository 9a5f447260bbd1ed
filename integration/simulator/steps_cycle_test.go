package simulator_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

var cycle = &step{about(signing, keys, layouts, shapes, unloads, carrying, liveness, filters, replicas, cutOffs, ownership, emptiness, columns), func(w *world, _ *table, _ int) {
	w.runCycle()
}}

func (w *world) runCycle() {
	for _, t := range w.tables {
		if t.independent && t.atHandover == nil {
			w.runPipeline(t)
		}
	}
	w.expectPass(w.run("migrate"))
}

// prove runs as many cycles as the gate asks for, and gets the sign-offs.
var prove = &step{about(cutOffs, columns), func(w *world, t *table, choice int) {
	w.runCycle()
	cycles := max(w.cleanCycles, w.tables[0].rotate)
	if w.addAdvisedKeys() {
		cycles++
	}
	for range cycles - 1 {
		w.runCycle()
	}
	signOff.take(w, t, choice)
}}

var reconcile = &step{about(keys, layouts, shapes, unloads, liveness, filters, rotation, shards, cutOffs, acceptance, emptiness, secrets), func(w *world, _ *table, _ int) {
	w.run("reconcile")
}}

var mergeAlone = &step{about(keys, shapes, carrying, liveness, replicas, ownership), func(w *world, _ *table, _ int) { w.run("incremental-merge") }}

// mergeOneTable lets a table move on without the one that it refers to, or that refers to it.
var mergeOneTable = &step{about(keys), func(w *world, t *table, _ int) { w.run("incremental-merge", "--tables", t.sourceName()) }}

// cycleInContainers is the DAG's: a merge and a reconcile under one name, with time for a write to either side between them.
var cycleInContainers = &step{about(signing, shapes, unloads, carrying, liveness), func(w *world, t *table, choice int) {
	run := fmt.Sprint("dag-", w.runs)
	w.run("incremental-merge", "--run", run)
	if t.metric == nil { // the oracle knows a metric only as the source is now
		chosen(choice, insertRows, updateRow, deleteRow, damageValue).take(w, t, choice/4)
	}
	w.runCommand(command{arguments: []string{"reconcile", "--run", run}, afterMerge: true})
}}

var reconcileAtLevel = &step{about(rotation), func(w *world, _ *table, choice int) {
	w.run("reconcile", "--level", chosen(choice, "hash", "aggregate", "count"))
}}

var reload = &step{about(keys, columns), func(w *world, t *table, _ int) {
	w.run("migrate", "--reload", "--tables", t.sourceName())
}}

// followAdvice does what the last run's messages suggest, without a second thought.
var followAdvice = &step{about(emptiness, filters), func(w *world, t *table, choice int) {
	switch {
	case strings.Contains(w.lastOutput, "DUALRUN_CONFIRM_SHRINK"):
		t.confirmedShrink = true
		w.say("exports DUALRUN_CONFIRM_SHRINK=%s", t.sourceName())
		w.runCycle()
	case strings.Contains(w.lastOutput, "DUALRUN_RELOAD"):
		reload.take(w, t, choice)
	case w.addAdvisedKeys():
		w.run("reconcile")
	}
}}

// addAdvisedKeys is the only way for these keys into a plan, so that older programs never meet them.
func (w *world) addAdvisedKeys() (added bool) {
	if w.ignoresAdvice {
		return false
	}
	for _, t := range w.tables {
		before := t.entry
		w.editPlan(t, func() {
			t.whereReason = t.whereReason || t.where != nil && strings.Contains(w.lastOutput, "where_reason")
			t.mayBeEmpty = t.mayBeEmpty || strings.Contains(w.lastOutput, "may_be_empty")
		})
		added = added || t.entry != before
	}
	return added
}

var runFirstShard = &step{about(shards), func(w *world, _ *table, choice int) {
	w.shardedRuns++
	w.waitingShard = fmt.Sprintf("night-%d", w.shardedRuns)
	w.firstShard = choice % 2
	w.runShard(w.firstShard)
}}

// runLateShard may be so late that the team has meanwhile compared the tables without shards.
var runLateShard = &step{about(shards), func(w *world, _ *table, choice int) {
	if w.waitingShard != "" {
		if choice%3 > 0 {
			w.run("reconcile")
		}
		w.runShard(1 - w.firstShard)
	}
}}

func (w *world) runShard(index int) {
	w.runCommand(command{
		arguments:  []string{"reconcile", "--run", w.waitingShard},
		env:        []string{fmt.Sprintf("CLOUD_RUN_TASK_INDEX=%d", index), "CLOUD_RUN_TASK_COUNT=2"},
		shardedRun: w.waitingShard,
	})
}

// A bucket's leases outlive a kill by half a minute, so only stories in DuckDB have kills.
var killAndRerun = &step{about(waves, replicas), func(w *world, t *table, choice int) {
	if w.story.bigQuery {
		return
	}
	if choice%2 == 0 {
		w.swapWave(t.wave, true)
		return
	}
	w.runCommand(command{arguments: []string{"migrate"}, killed: true})
	if choice%4 == 1 {
		w.loseUnsyncedFiles()
	}
	w.run("migrate")
}}

// loseUnsyncedFiles makes a kill a crash of the machine.
func (w *world) loseUnsyncedFiles() {
	w.say("loses what was staged in a crash")
	for _, folder := range []string{"", "load-*", "merge"} {
		for _, file := range must(filepath.Glob(filepath.Join(w.site.(*embeddedSite).state(), "staging", "*", folder, "*.parquet"))) {
			check(os.Truncate(file, 0))
		}
	}
}

var draftPlan = &step{about(secrets), func(w *world, _ *table, _ int) {
	state := filepath.Join(w.folder, "draft")
	path := filepath.Join(state, "plan.yaml")
	check(os.RemoveAll(state))
	drafted := w.execute(command{arguments: []string{"inventory-dump"}, env: []string{"DUALRUN_STATE=" + state, "DUALRUN_PLAN=" + path}, quiet: true})
	if drafted.Exit == 0 {
		w.judgeDraft(string(must(os.ReadFile(path))))
	}
}}
