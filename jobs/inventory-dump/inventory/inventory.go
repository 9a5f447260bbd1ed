// Package inventory assesses a source, and writes the plan for moving it.
package inventory

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dualrun/dualrun/jobs/inventory-dump/assess"
	"github.com/dualrun/dualrun/shared/base/meter"
	"github.com/dualrun/dualrun/shared/base/parallel"
	"github.com/dualrun/dualrun/shared/base/settings"
	"github.com/dualrun/dualrun/shared/base/words"
	"github.com/dualrun/dualrun/shared/engine"
	"github.com/dualrun/dualrun/shared/files/spreadsheet"
	"github.com/dualrun/dualrun/shared/job"
	"github.com/dualrun/dualrun/shared/proof/ledger"
	"github.com/dualrun/dualrun/shared/report/assessment"
	"github.com/dualrun/dualrun/shared/storage"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// Stage is inventory-dump.
var Stage = job.Stage{
	Name:     "inventory-dump",
	Summary:  "assess the source, and write a plan or add the new tables to it",
	Settings: []any{&settings.SourceSettings{}, &settings.StateSettings{}, &settings.TableNames{}, &settings.Assessing{}, &settings.SQLFiles{}, &input{}},
	Run:      run,
}

// input is DUALRUN_INPUT as this stage's help has it.
type input struct {
	Input string `desc:"a folder or bucket of SQL, .dtsx, query logs, dbt or Dataform graphs, durations.csv and prices.yaml"`
}

const spreadsheetName = "inventory.csv"

type details struct {
	Plan        string             `json:"plan,omitempty"`
	Inventory   string             `json:"inventory"`
	Spreadsheet string             `json:"spreadsheet"`
	Page        string             `json:"page"`
	Summary     assessment.Summary `json:"assessment"`
}

func run(ctx context.Context, env *job.Env) (result job.Result, err error) {
	if env.Settings.Task.Index > 0 {
		return job.Result{Outcome: job.Outcome{Status: job.Unchanged, Message: "the first task takes the whole inventory"}}, nil
	}
	state, err := env.State(ctx)
	if err != nil {
		return result, err
	}
	silence, err := env.Settings.Silence()
	if err != nil {
		return result, err
	}
	found, err := gather(ctx, env, silence)
	if err != nil {
		return result, err
	}
	err = storage.Exclusively(ctx, state, "inventory", func(ctx context.Context) error {
		defer meter.From(ctx).Phase("assess")()
		result, err = update(ctx, env, state, found, silence)
		return err
	})
	return result, err
}

func update(ctx context.Context, env *job.Env, state storage.Store, found gathered, silence time.Duration) (result job.Result, err error) {
	file, err := env.OpenPlanOrBlank(ctx)
	if err != nil {
		return result, err
	}
	earlier, err := assessment.ReadInventory(ctx, state)
	if err != nil && !errors.Is(err, storage.ErrNotFound) && !file.IsBlank() {
		return result, err
	}
	inventory := assessment.Inventory{Taken: time.Now().UTC(), Tables: found.tables}
	if !file.IsBlank() { // whoever deletes the plan starts afresh
		inventory.Planned = earlier.Planned
	}
	inventory.Assessment, err = assess.Assess(found.Estate, assess.Options{
		Now: inventory.Taken, Silence: silence, Critical: env.Settings.Critical, Prices: found.prices, Earlier: earlier, Plan: file.Plan,
	})
	if err != nil {
		return result, err
	}
	files := details{Inventory: state.URI(assessment.InventoryName), Spreadsheet: state.URI(spreadsheetName), Page: state.URI(assessment.PageName), Summary: inventory.Summary()}
	page := renderMeanwhile(ctx, inventory)
	result.Outcome = job.Outcome{Status: job.Done, Message: "files alone make no plan"}
	if len(found.tables) > 0 {
		extended, err := writePlan(ctx, env, state, file, found, inventory)
		if err != nil {
			return result, err
		}
		result, inventory.Planned, files.Plan, file.Document = extended.result, extended.planned, file.Location, extended.Document
	}
	result.Message += fmt.Sprintf("; %s assessed in %s", words.Plural(len(inventory.Objects), "object"), files.Page)
	result.Details = files
	if err := save(ctx, state, inventory, page); err != nil {
		return result, err
	}
	clause, err := writeAccess(ctx, env, state, found.access)
	result.Message += clause
	return result, cmp.Or(err, file.CheckPatterns())
}

func writePlan(ctx context.Context, env *job.Env, state storage.Store, file job.StoredPlan, found gathered, inventory assessment.Inventory) (extension, error) {
	journal, err := ledger.ReadJournal(ctx, state)
	if err != nil {
		return extension{}, err
	}
	extended, err := extend(file.Document, env.Settings, found.Estate, inventory, journal)
	if err != nil {
		return extended, err
	}
	if err := file.Replace(ctx, extended.Text); err != nil {
		return extended, err
	}
	if !env.Settings.InCycle { // which takes its own
		env.KeepCensus(ctx, extended.Plan, found.tables)
	}
	var views []schema.Name
	for _, o := range inventory.Objects {
		if name, err := schema.ParseName(o.Name); err == nil && o.File == "" && (engine.Object{Kind: o.Kind}).IsView() {
			views = append(views, name)
		}
	}
	env.KeepViews(ctx, views)
	return extended, nil
}

// renderMeanwhile gives a function that waits for the page, which shows nothing of the plan that is being written.
func renderMeanwhile(ctx context.Context, inventory assessment.Inventory) func() ([]byte, error) {
	var page []byte
	group, _ := parallel.NewGroup(ctx)
	group.Go(func() (err error) {
		page, err = inventory.Page()
		return err
	})
	return func() ([]byte, error) {
		err := group.Wait()
		return page, err
	}
}

func save(ctx context.Context, state storage.Store, inventory assessment.Inventory, rendered func() ([]byte, error)) error {
	page, err := rendered()
	if err != nil {
		return err
	}
	var sheet bytes.Buffer
	if err := cmp.Or(storage.ReplaceRecord(ctx, state, assessment.InventoryName, inventory), spreadsheet.WriteCSV(&sheet, inventory.Lines())); err != nil {
		return err
	}
	return cmp.Or(storage.Replace(ctx, state, spreadsheetName, sheet.Bytes()), storage.Replace(ctx, state, assessment.PageName, page))
}
